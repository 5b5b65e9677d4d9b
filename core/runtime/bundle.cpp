#include "core/runtime/bundle.hpp"

#define BOOST_DLL_USE_STD_FS

#include <boost/dll/runtime_symbol_info.hpp>

namespace tenon {
namespace {

std::filesystem::path find_library_folder() {
  std::error_code failed;
  return canonical(boost::dll::this_line_location(), failed).parent_path();
}

// Found as the library loads, because the loader's path may be relative to the working directory.
const std::filesystem::path kLibraryFolder = find_library_folder();

}  // namespace

const std::filesystem::path& library_folder() { return kLibraryFolder; }

std::vector<TenonPluginEntry> linked_plugins() { return {}; }

}  // namespace tenon
