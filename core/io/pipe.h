// Descriptors without offsets: pipes, terminals and devices.
#pragma once

#include <string>

#include "core/io/file.h"

namespace reaxis {

// A File for standard input or output, which stays open when the File goes.
absl::StatusOr<File> DuplicateStream(int descriptor, std::string name);

// Reads until `into` is full or the pipe ends, and returns the count.
absl::StatusOr<Index> ReadPipe(const File& pipe, std::span<std::byte> into);

absl::Status WritePipe(const File& pipe, std::span<const std::byte> bytes);

// The whole of a token, a key or a certificate, which a shell may hand over as a pipe. Any failure
// is INVALID_ARGUMENT.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

}  // namespace reaxis
