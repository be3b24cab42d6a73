// Results for a person, laid out and shortened as NumPy's print does.
#pragma once

#include <span>

#include "core/formats/format.h"

namespace reaxis::cli {

// Runs the jobs, keeping only the elements that are shown. Several results each get a heading.
absl::Status PrintPreviews(std::span<const Job> jobs);

}  // namespace reaxis::cli
