#include "core/formats/zarr/target.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/status.h"
#include "core/formats/zarr/folder.h"
#include "core/formats/zarr/metadata.h"
#include "core/formats/zarr/zarr.h"
#include "core/io/stores.h"

namespace reaxis {
namespace {

// Whether a folder has a JSON object of that name, with a key whose value is not null.
bool StatesKey(const std::string& folder, const char* name, std::string_view key) {
  const absl::StatusOr<StoreFolder> store = StoreFolder::At(folder);
  if (!store.ok()) return false;
  auto stored = store->Open(name);
  if (!stored.ok() || !stored->has_value()) return false;
  const auto file = MakeFileStore(std::move((*stored)->file), Cat(folder, "/", name));
  if (!file.ok()) return false;
  TextStream text(**file);
  bool is_stated = false;
  // What a damaged file states before the damage counts too.
  ParseJson(text, [&](const JsonEvent& event) {
    is_stated = event.depth == 1 && event.key == key && event.text != "null";
    return is_stated ? absl::CancelledError() : absl::OkStatus();
  }).IgnoreError();
  return is_stated;
}

}  // namespace

// A file with the name of the metadata does not make a store, unless it states a format.
absl::Status CheckIsZarrStore(const std::string& path) {
  const auto states_format = [&](const char* name) { return StatesKey(path, name, "zarr_format"); };
  if (std::ranges::any_of(kZarrDocuments, states_format)) return absl::OkStatus();
  return Invalid(PrintablePath(path),
                 " is a folder that is not a Zarr store, and is not replaced; name another output");
}

absl::Status CheckHoldingGroups(const std::string& path, int version) {
  std::error_code unknown;
  const std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown);
  std::filesystem::path group = (real / "").parent_path().parent_path();
  for (; group.has_filename() && IsZarrFolder(group); group = group.parent_path()) {
    const std::string where = Cat(PrintablePath(path), " lies in ", PrintablePath(group.string()));
    if (StatesKey(group, ".zmetadata", "metadata") ||
        StatesKey(group, "zarr.json", "consolidated_metadata")) {
      return Invalid(where, ", whose consolidated metadata would then be wrong; write the whole ",
                     "group, picking arrays with --tensor, or name another output");
    }
    if (StatesKey(group, ".zarray", "shape") || StatesKey(group, "zarr.json", "shape")) {
      return Invalid(where, ", which is a Zarr array; name another output");
    }
    const int other = version == 2 ? 3 : 2;
    if (StatesKey(group, other == 2 ? ".zgroup" : "zarr.json", "zarr_format")) {
      return Invalid(where, ", which is a group of Zarr ", other, "; pass --zarr-format ", other);
    }
  }
  return absl::OkStatus();
}

}  // namespace reaxis
