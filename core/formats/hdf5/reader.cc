#include <atomic>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/formats/hdf5/datasets.h"
#include "core/formats/hdf5/hdf5.h"

namespace reaxis {
namespace {

std::string FilterText(const hdf5::Filter& filter) {
  return filter.id == hdf5::kDeflateFilter ? Cat(filter.name, ":", filter.setting) : filter.name;
}

// About what stays in memory for an entry, beside a member and its name.
Index KeptBytes(const hdf5::Entry& entry) {
  constexpr Index kStoreAndVariable = 1024;
  Index bytes = kStoreAndVariable + std::ssize(entry.path);
  for (const std::string& name : entry.axis_names) bytes += 3 * (sizeof(name) + name.size());
  for (const Attribute& each : entry.attributes) {
    bytes += 2 * (sizeof(each) + each.name.size() + each.json.size());
  }
  return bytes;
}

Member MemberOf(const std::shared_ptr<const hdf5::Source>& source, hdf5::Entry entry) {
  // netCDF gives this to a variable that has a dimension's name but is not its coordinate.
  Member member = {.name = absl::StrReplaceAll(entry.path, {{"_nc4_non_coord_", ""}}),
                   .tensor = hdf5::OpenDataset(source, entry)};
  member.variable =
      std::make_shared<const Variable>(Variable{.attributes = std::move(entry.attributes),
                                                .chunks = entry.chunk,
                                                .codec = Joined(entry.filters, ", ", FilterText)});
  return member;
}

}  // namespace

bool IsHdf5(std::string_view head) {
  // A block of the user's own may come first, as MATLAB's does.
  for (std::size_t at = 0; at < head.size(); at = std::max<std::size_t>(2 * at, 512)) {
    if (head.substr(at).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

absl::StatusOr<TensorFile> ReadHdf5(FileOrPipe& input, const ReadOptions& /*options*/,
                                    HeaderBudget& budget) {
  static std::atomic<Index> files_opened = 0;
  const auto source = std::make_shared<hdf5::Source>();
  source->number = ++files_opened;
  source->name = InputName(input.path().empty() ? "-" : input.path());
  REAXIS_ASSIGN_OR_RETURN(source->helper, hdf5::Helper::Shared());
  REAXIS_ASSIGN_OR_RETURN(source->bytes, input.Whole());

  TensorFile file;
  Index remarks = 0;
  const auto take = [&](hdf5::Entry entry) {
    budget.AddTensors(1, std::ssize(entry.path));
    budget.Add(KeptBytes(entry));
    if (budget.exceeded()) return;
    if (entry.kind != hdf5::Entry::kUnreadable && !entry.remark.empty() && remarks++ == 0) {
      file.note = Cat("skipped ", Printable(entry.remark, 400));
    }
    if (entry.kind == hdf5::Entry::kGroup) {
      file.groups.push_back({std::move(entry.path), std::move(entry.attributes)});
    } else if (entry.kind != hdf5::Entry::kSkipped) {
      file.members.push_back(MemberOf(source, std::move(entry)));
    }
  };
  REAXIS_RETURN_IF_ERROR(source->Ask(take, hdf5::Verb::kList).status());
  REAXIS_RETURN_IF_ERROR(budget.Check());
  REAXIS_RETURN_IF_ERROR(CheckNamesDiffer(file.members));
  if (remarks > 1) file.note += Cat(", and more in ", Counted(remarks - 1, "other place"));
  if (input.head().starts_with("MATLAB")) {
    AddToNote(file.note, "the axes are MATLAB's in reverse, as in h5py; permute() turns them back");
  }
  return file;
}

}  // namespace reaxis
