#include "client/cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "client/cli/labels/coordinates.h"
#include "client/cli/picking.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/csv/csv.h"
#include "core/formats/variables/packing.h"
#include "core/images/images.h"
#include "core/io/byte_writer.h"
#include "core/ops/input_checks.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

namespace fs = std::filesystem;

// Splits FILE#TENSOR into the path and a list of at most one glob. Either part may have a '#' of
// its own.
std::pair<std::string, std::vector<std::string>> SplitReference(const std::string& reference) {
  std::error_code unknown;
  if (fs::exists(reference, unknown)) return {reference, {}};
  for (std::size_t mark = 0; (mark = reference.find('#', mark + 1)) != reference.npos;) {
    const std::string path = reference.substr(0, mark);
    if (path == "-" || fs::exists(path, unknown)) return {path, {reference.substr(mark + 1)}};
  }
  return {reference, {}};
}

// What may have been meant by a path that leads nowhere. It ends the message.
std::string HintOnMissing(const std::string& path) {
  std::error_code unknown;
  if (path == "-" || fs::exists(path, unknown)) return "";
  if (path.find("://") != path.npos) return "; URLs are not read, so copy or mount it first";
  for (std::size_t mark = 0; (mark = path.find_first_of("/:", mark + 1)) != path.npos;) {
    const std::string file = path.substr(0, mark);
    if (!fs::is_regular_file(file, unknown)) continue;
    return Cat("; a tensor is picked as in ", PrintablePath(Cat(file, "#", path.substr(mark + 1))));
  }
  return "";
}

class Opener {
 public:
  Opener(const Request& request, SpoolSpace& space, HeaderBudget& budget)
      : request_(request),
        space_(space),
        budget_(budget),
        exclusion_is_used_(request.excluded.size()) {}

  // A file that passes the budget is left empty, so that the others are counted too.
  absl::StatusOr<InputFile> Open(const std::string& reference, bool operand) {
    auto [path, globs] = SplitReference(reference);
    if (path == "-" && std::exchange(read_standard_input_, true)) {
      return Invalid("standard input can be only one of the inputs");
    }
    ProgressBar bar("reading", !request_.quiet);
    std::error_code unknown;
    const auto size = static_cast<Index>(fs::file_size(path, unknown));
    ReadOptions options = request_.read;
    options.content_first = !operand;
    options.progress = bar.AddPart(unknown ? 0 : size);
    absl::StatusOr<TensorFile> contents = ReadTensorFile(path, options, space_, budget_);
    if (budget_.exceeded()) return InputFile();
    if (const absl::Status& failure = contents.status(); !failure.ok()) {
      return absl::Status(failure.code(), Cat(failure.message(), HintOnMissing(path)));
    }
    InputFile file = {path, *std::move(contents)};
    if (!options.as_stored) std::ranges::for_each(file.contents.members, Unpack);
    file.coordinates = CoordinatesOf(file.contents);

    globs_are_used_ |= operand && globs.empty();
    const std::span<const std::string> picks = operand && globs.empty() ? request_.globs : globs;
    auto picked = Pick(file.contents, picks);
    if (!picked.ok()) return WithContext(InputName(path), picked.status());
    file.picked = *std::move(picked);
    if (operand) REAXIS_RETURN_IF_ERROR(Narrow(file));

    std::string note = file.contents.note;
    if (request_.command != Command::kInfo) {
      if (picks.empty()) AddToNote(note, PickOnlyData(file, operand));
      AddToNote(note, NoteOnUnpacked(file.picked));
    }
    if (const std::string& others = file.contents.other_fields; picks.empty() && !others.empty()) {
      AddToNote(note, Cat("skipped the fields ", others));
    }
    if (!note.empty()) paths_of_note_[note].push_back(path);
    read_a_table_ |= file.contents.format->read == ReadCsv;
    for (const Member& member : file.contents.members) {
      dtype_is_used_ |= !member.tensor.ok() || member.tensor->spec.dtype == options.dtype;
    }
    return file;
  }

  // Refuses an option that had no effect, and says the notes.
  absl::Status Finish() const {
    if (!request_.globs.empty() && !globs_are_used_) {
      return Invalid("--tensor picks nothing where each input has its #TENSOR");
    }
    for (std::size_t i = 0; i < exclusion_is_used_.size(); ++i) {
      if (exclusion_is_used_[i]) continue;
      return Invalid("no tensor matches --exclude ", Quoted(request_.excluded[i]));
    }
    if (const std::optional<DType> dtype = request_.read.dtype; dtype && !dtype_is_used_) {
      return Invalid(InputName(request_.paths[0]), " names its own dtype, which is not --dtype ",
                     *dtype, "; to change it, apply 'cast(", *dtype, ")'");
    }
    const TableOptions& table = request_.read.table;
    if (!table.columns.empty() && !read_a_table_) {
      return Invalid("--columns is for delimited text; for other data, apply 'slice(:, 1:3)'");
    }
    if (table.skip_rows.value_or(0) > 0 && !read_a_table_) {
      return Invalid("--skip-rows is for delimited text; for other data, apply 'slice(",
                     *table.skip_rows, ":)'");
    }
    if (request_.quiet) return absl::OkStatus();
    for (const std::string& note : request_.notes) Say(note);
    for (const auto& [note, paths] : paths_of_note_) {
      Say(Cat(InputName(paths[0]), paths.size() > 1 ? Cat(" and ", paths.size() - 1, " more") : "",
              ": ", note));
    }
    return absl::OkStatus();
  }

 private:
  // Arithmetic on every array of a group would spoil its coordinates, and one of strings should not
  // stop a command that did not ask for it. Gives a note.
  std::string PickOnlyData(InputFile& file, bool operand) const {
    std::string note;
    const auto leave = [&](std::string_view what, auto is_left) {
      std::vector<const Member*> left;
      std::ranges::copy_if(file.picked, std::back_inserter(left), is_left);
      if (left.empty() || left.size() == file.picked.size()) return;
      std::erase_if(file.picked, is_left);
      AddToNote(note, Cat("did not pick ", what, ": ", FewNames(left)));
    };
    leave("what holds no numbers",
          [](const Member* each) { return each->variable && !each->variable->holds_numbers; });
    if (operand && request_.converts()) return note;
    leave("the coordinates", [&](const Member* each) { return file.IsCoordinate(*each); });
    return note;
  }

  // Applies --exclude and --only.
  absl::Status Narrow(InputFile& file) {
    if (request_.excluded.empty() && !request_.only_floats) return absl::OkStatus();
    const std::vector<Member>& members = file.contents.members;
    const NameIndex index(members);
    std::vector<bool> excluded(members.size());
    for (std::size_t i = 0; i < request_.excluded.size(); ++i) {
      for (const Member* member : index.Match(request_.excluded[i])) {
        excluded[member - members.data()] = true;
        exclusion_is_used_[i] = true;
      }
    }
    std::erase_if(file.picked, [&](const Member* member) {
      const bool is_float = member->tensor.ok() && IsFloat(member->tensor->spec.dtype);
      return excluded[member - members.data()] || (request_.only_floats && !is_float);
    });
    if (!file.picked.empty()) return absl::OkStatus();
    return Invalid(InputName(file.path), ": ", request_.only_floats ? "--only floats" : "--exclude",
                   " leaves no tensor to work on");
  }

  const Request& request_;
  SpoolSpace& space_;
  HeaderBudget& budget_;
  std::map<std::string, std::vector<std::string>> paths_of_note_;
  std::vector<bool> exclusion_is_used_;
  bool read_standard_input_ = false;
  bool globs_are_used_ = false;
  bool dtype_is_used_ = false;
  bool read_a_table_ = false;
};

// Lets an input be read more than once.
absl::Status Rewindable(Input& input, SpoolSpace& space) {
  if (input.store->access() != Access::kSequential || Image::Of(input) != nullptr) {
    return absl::OkStatus();
  }
  auto spool = std::make_shared<Spool>(space);
  REAXIS_RETURN_IF_ERROR(CopyStore(*input.store, *spool, 0, {}));
  input.store = std::move(spool);
  return absl::OkStatus();
}

}  // namespace

bool InputFile::IsCoordinate(const Member& member) const {
  return std::ranges::binary_search(coordinates, &member);
}

std::string InputFile::Label(const Member& member) const {
  return member.name.empty() ? InputName(path)
                             : Cat(InputName(path), ": tensor ", Quoted(member.name, 200));
}

absl::StatusOr<Input> InputFile::Open(const Member& member) const {
  if (member.tensor.ok()) return member.tensor;
  return WithContext(Label(member), member.tensor.status());
}

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code unknown;
  return fs::equivalent(a, b, unknown);
}

std::vector<const Member*> Inputs::Unpicked(const InputFile& file) const {
  const std::vector<Member>& members = file.contents.members;
  std::vector<bool> picked(members.size());
  const auto mark = [&](const InputFile& reading) {
    for (const Member* member : reading.picked) {
      // Every reading of one file has its members in the same order.
      const std::size_t place = member - reading.contents.members.data();
      if (place < picked.size()) picked[place] = true;
    }
  };
  mark(file);
  for (const InputFile& operand : files) {
    if (IsSameFile(operand.path, file.path)) mark(operand);
  }
  std::vector<const Member*> others;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!picked[i]) others.push_back(&members[i]);
  }
  return others;
}

absl::StatusOr<Inputs> OpenInputs(const Request& request, SpoolSpace& space, HeaderBudget& budget) {
  Opener opener(request, space, budget);
  Inputs inputs;
  for (const std::string& reference : request.paths) {
    REAXIS_ASSIGN_OR_RETURN(inputs.files.emplace_back(), opener.Open(reference, /*operand=*/true));
  }
  for (const NamedFile& named : request.with) {
    REAXIS_ASSIGN_OR_RETURN(inputs.named_files.emplace_back(),
                            opener.Open(named.reference, /*operand=*/false));
  }
  REAXIS_RETURN_IF_ERROR(budget.Check());

  const bool several_runs = request.each || inputs.files[0].picked.size() > 1;
  for (const NamedFile& named : request.with) {
    const InputFile& file = inputs.named_files[inputs.named.size()];
    if (file.picked.size() != 1) {
      return Invalid("@", Printable(named.name), " needs one tensor, and ",
                     Printable(named.reference), " gives ", file.picked.size(), "; write ",
                     InputName(file.path), "#TENSOR with one of ",
                     ListNames(file.contents.members));
    }
    REAXIS_ASSIGN_OR_RETURN(inputs.named.emplace_back(), file.Open(*file.picked[0]));
    inputs.named.back().name = named.name;
    if (several_runs || MayGiveAxes(inputs.named.back())) {
      REAXIS_RETURN_IF_ERROR(Rewindable(inputs.named.back(), space));
    }
  }
  REAXIS_RETURN_IF_ERROR(opener.Finish());
  return inputs;
}

}  // namespace reaxis::cli
