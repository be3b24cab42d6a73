#include <atomic>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/formats/hdf5/datasets.h"
#include "core/formats/hdf5/hdf5.h"

namespace reaxis {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1a\n";

std::string FilterText(const hdf5::Filter& filter) {
  return filter.id == hdf5::kDeflateFilter ? Cat(filter.name, ":", filter.setting) : filter.name;
}

// About what stays in memory for an entry, beside a member and its name.
Index KeptBytes(const hdf5::Entry& entry) {
  constexpr Index kStoreAndVariable = 1024;
  Index bytes = kStoreAndVariable + std::ssize(entry.path);
  for (const std::string& name : entry.variable.axis_names) {
    bytes += 4 * static_cast<Index>(sizeof(std::string) + name.size());
  }
  for (const Attribute& each : entry.variable.attributes) {
    bytes += 2 * static_cast<Index>(sizeof(each) + each.name.size() + each.json.size());
  }
  return bytes;
}

Member MemberOf(const std::shared_ptr<const hdf5::Source>& source, hdf5::Entry entry) {
  Member member = {
      .name = absl::StrReplaceAll(entry.path, {{ToAbsl(hdf5::kNotCoordinatePrefix), ""}}),
      .tensor = hdf5::OpenDataset(source, entry)};
  if (entry.copy_size) {
    member.stored.bytes =
        std::make_shared<hdf5::CopyableDataset>(source, entry.path, *entry.copy_size);
  }
  entry.variable.codec = Joined(entry.filters, ", ", FilterText);
  member.variable = std::make_shared<const Variable>(std::move(entry.variable));
  return member;
}

}  // namespace

bool IsHdf5(std::string_view head) {
  // A block of the user's own may come first, as MATLAB's does.
  for (std::size_t at = 0; at < head.size(); at = std::max<std::size_t>(2 * at, 512)) {
    if (head.substr(at).starts_with(kHdf5Signature)) return true;
  }
  return false;
}

absl::StatusOr<TensorFile> ReadHdf5(FileOrPipe& input, const ReadOptions& /*options*/,
                                    HeaderBudget& budget) {
  static std::atomic<Index> files_opened = 0;
  const auto source = std::make_shared<hdf5::Source>();
  source->number = ++files_opened;
  source->name = input.name();
  REAXIS_ASSIGN_OR_RETURN(source->helper, hdf5::Helper::Shared());
  REAXIS_ASSIGN_OR_RETURN(source->bytes, input.Whole());

  TensorFile file;
  Index skips = 0;
  const auto take = [&](hdf5::Entry entry) {
    budget.AddTensors(1, std::ssize(entry.path));
    budget.Add(KeptBytes(entry));
    if (budget.exceeded()) return;
    if (!entry.skipped.empty() && skips++ == 0) {
      file.note = Cat("skipped ", Printable(entry.skipped, 400));
    }
    if (entry.kind == hdf5::Entry::kUnreadable && !entry.copy_size) file.is_whole = false;
    if (entry.kind == hdf5::Entry::kGroup) {
      file.groups.push_back({std::move(entry.path), std::move(entry.variable.attributes)});
    } else if (entry.kind != hdf5::Entry::kSkipped) {
      file.members.push_back(MemberOf(source, std::move(entry)));
    }
  };
  REAXIS_RETURN_IF_ERROR(source->Ask({.take = take}, hdf5::Verb::kList).status());
  REAXIS_RETURN_IF_ERROR(budget.Check());
  REAXIS_RETURN_IF_ERROR(CheckNamesDiffer(file.members));
  if (skips > 0 || !input.head().starts_with(kHdf5Signature)) file.is_whole = false;
  if (skips > 1) file.note += Cat(", and more in ", Counted(skips - 1, "other place"));
  if (input.head().starts_with("MATLAB")) {
    AddToNote(file.note, "the axes are MATLAB's in reverse, as in h5py; permute() turns them back");
  }
  return file;
}

}  // namespace reaxis
