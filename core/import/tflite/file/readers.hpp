// The parts of read_file().
#pragma once

#include "core/import/tflite/file/file.hpp"
#include "core/import/tflite/file/flat_table.hpp"

namespace tenon::tflite {

using Buffers = std::vector<std::span<const std::byte>>;

std::vector<FileTensor> read_tensors(const std::vector<FlatTable>& tables, const Buffers& buffers,
                                     Budget& budget);

// The format has two unions of option tables, each with its own numbering.
inline constexpr int kSecondUnion = 256;

// False if the table sets an option that Tenon cannot honour, or does not know.
bool read_options(int table_type, const FlatTable& table, Options& options);

}  // namespace tenon::tflite
