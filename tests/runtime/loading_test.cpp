// Plugins, their options, and files that are not models.
#include <algorithm>

#include "tests/runtime/fixtures.hpp"

namespace tenon::test {
namespace {

using Backends = Mocked;

BackendInfo info_of(const Runtime& runtime, std::string_view name) {
  const std::vector<BackendInfo> all = runtime.backends();
  const auto found = std::ranges::find(all, name, &BackendInfo::name);
  return found == all.end() ? BackendInfo{.reason = "not listed"} : *found;
}

TEST_F(Backends, BundledOnesAreFoundBesideTheLibrary) {
  const BackendInfo reference = info_of(Runtime(), "reference");
  EXPECT_TRUE(reference.available);
  EXPECT_EQ(reference.path, library_path("reference"));
  EXPECT_THAT([] { library_path("nothing"); }, fails_with("nothing"));
}

TEST_F(Backends, TheWorkingDirectoryIsNotSearched) {
  const auto previous = std::filesystem::current_path();
  std::filesystem::current_path(std::filesystem::path(MOCK_PLUGIN).parent_path());
  EXPECT_EQ(info_of(Runtime(), "mock").reason, "not listed");
  std::filesystem::current_path(previous);
}

TEST_F(Backends, AMissingOneIsAnErrorThatListsTheOthers) {
  EXPECT_THAT([&] { Runtime(config({"opencl9", "reference"})); }, fails_with("'opencl9'", "mock"));
}

TEST_F(Backends, OneWithoutADeviceIsAnErrorOnlyIfChosen) {
  hooks.open = [] { throw plugin::Refusal("no device"); };
  EXPECT_THAT([&] { runtime(); }, fails_with("'mock' is not available", "no device"));
  const BackendInfo info = info_of(Runtime(config({"reference"})), "mock");
  EXPECT_FALSE(info.available);
  EXPECT_EQ(info.reason, "no device");
}

TEST_F(Backends, OnlyTheChosenOnesAreOpened) {
  hooks.open = [] { FAIL(); };
  EXPECT_EQ(Runtime(config({})).chosen().back().name, "reference");
}

TEST_F(Backends, EveryFailedLoadHasItsReason) {
  const TemporaryFolder folder;
  const std::vector<std::filesystem::path> plugins{
      folder.path() / "gone.so", folder.write("libtenon_text.so", std::string(100, 'x')),
      OTHER_ABI_PLUGIN, CORE_LIBRARY};
  const Runtime runtime({.plugins = plugins});
  EXPECT_THAT(info_of(runtime, "gone").reason, testing::EndsWith("No such file or directory"));
  EXPECT_THAT(info_of(runtime, "text").reason, HasSubstr("invalid ELF header"));
  EXPECT_THAT(info_of(runtime, "other_abi").reason, HasSubstr("ABI version 1"));
  EXPECT_THAT(info_of(runtime, "libtenon").reason, HasSubstr("does not export tenon_plugin"));
  EXPECT_THAT([&] { Runtime({.backends = {"text"}, .plugins = plugins}); },
              fails_with("'text'", "invalid ELF header"));
}

TEST_F(Backends, TheFirstWithANameHidesTheOthers) {
  const TemporaryFolder folder;
  std::filesystem::copy(MOCK_PLUGIN, folder.path() / "copy.so");
  const auto all =
      Runtime({.plugins = {MOCK_PLUGIN, MOCK_PLUGIN, folder.path() / "copy.so"}}).backends();
  EXPECT_TRUE(all.at(0).available);
  EXPECT_FALSE(all.at(1).available);
  EXPECT_THAT(all.at(1).reason, HasSubstr("has the same name"));
  EXPECT_EQ(std::ranges::count(all, "mock", &BackendInfo::name), 2);
}

TEST_F(Backends, BadOptionsAreErrors) {
  EXPECT_THAT([] { Runtime({.options = {{"vulcan", {{"device", "0"}}}}}); },
              fails_with("'vulcan'"));
  EXPECT_THAT([] { Runtime({.options = {{"reference", {{"sped", "1"}}}}}); },
              fails_with("'reference'", "sped"));
  EXPECT_THAT([] { Runtime({.threads = -1}); }, fails_with("threads", "-1"));
}

TEST_F(Backends, AreToldTheThreadCount) {
  const Runtime runtime(config({"mock"}, 3));
  EXPECT_EQ(runtime.threads(), 3);
  EXPECT_EQ(hooks.host->thread_count, 3);
}

TEST(ModelFiles, TheMessageSaysWhatTheFileIs) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
       "Git LFS pointer"},
      {"\xef\xbb\xbf\r\n<!DOCTYPE HTML>\r\n<HTML></HTML>", "HTML page"},
      {"\n\n<html lang=\"en\">", "HTML page"},
      {"<?xml version=\"1.0\"?><Error>AccessDenied</Error>", "XML"},
      {R"({"error": "not found"})", "JSON"},
      {"Entry not found", "plain text"},
      {"PK\x03\x04\0\0\x08\x08"s, "zip archive"},
      {"\x08\x01\0\0\0\0\0\0{\"a\":1}"s, "safetensors"},
      {"\x89PNG\r\n\x1a\n", "PNG"},
      {std::string(64, '\0'), "64 bytes are in no known format"},
  };
  const TemporaryFolder folder;
  for (const auto& one : cases) {
    const auto path = folder.write("model.onnx", one.first);
    EXPECT_THAT([&] { Model::load(path); }, fails_with("model.onnx", one.second));
    const auto bytes = std::as_bytes(std::span(one.first));
    EXPECT_THAT([&] { Model::from_bytes({bytes.begin(), bytes.end()}); }, fails_with(one.second));
  }
}

TEST(ModelFiles, HalfADownloadIsCalledTruncated) {
  using namespace std::string_literals;
  const TemporaryFolder folder;
  // Each begins well, and then points past its own end.
  const auto tflite = folder.write("a.tflite", "\0\x10\0\0TFL3\0\0\0\0\0\0\0\0"s);
  const auto onnx = folder.write("a.onnx", "\x08\x08\x12\x01x\x3a\xff\x7f\x0a\x02"s);
  EXPECT_THAT([&] { Model::load(tflite); }, fails_with("a.tflite", "truncated"));
  EXPECT_THAT([&] { Model::load(onnx); }, fails_with("a.onnx", "truncated"));
}

TEST(ModelFiles, APathThatCannotBeReadSaysWhy) {
  const TemporaryFolder folder;
  EXPECT_THAT([&] { Model::load(folder.path() / "gone"); }, fails_with("gone", "No such file"));
  EXPECT_THAT([&] { Model::load(folder.path()); }, fails_with("is a folder"));
}

}  // namespace
}  // namespace tenon::test
