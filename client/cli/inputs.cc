#include "client/cli/inputs.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/csv/csv.h"
#include "core/io/byte_writer.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

namespace fs = std::filesystem;

std::string ListNames(const std::vector<Member>& members) {
  constexpr std::size_t kMostNames = 50;
  const std::string names =
      Joined(std::span(members).first(std::min(members.size(), kMostNames)), ", ",
             [](const Member& member) { return Printable(member.name, 200); });
  if (members.size() <= kMostNames) return names.empty() ? "none" : names;
  return Cat(names, " and ", members.size() - kMostNames, " more, which reaxis info lists");
}

bool HasNames(const TensorFile& file) {
  return file.format->container || file.members.size() != 1 || !file.members[0].name.empty();
}

// A name such as "w[0]" is also a glob, of something else, so it is first taken as it is.
absl::Status Pick(const std::string& glob, InputFile& file) {
  const std::vector<Member>& members = file.contents.members;
  if (!HasNames(file.contents)) {
    return Invalid(InputName(file.path), " holds one tensor, without a name, so ", Quoted(glob),
                   " picks nothing");
  }
  const bool exact = std::ranges::count(members, glob, &Member::name) > 0;
  bool any = false;
  const std::set<const Member*> earlier(file.picked.begin(), file.picked.end());
  for (const Member& member : members) {
    if (exact ? member.name != glob : ::fnmatch(glob.c_str(), member.name.c_str(), 0) != 0) {
      continue;
    }
    any = true;
    if (!earlier.contains(&member)) file.picked.push_back(&member);
  }
  if (any) return absl::OkStatus();
  return Invalid(InputName(file.path), ": no tensor matches ", Quoted(glob), "; it holds ",
                 ListNames(members));
}

// FILE#TENSOR. Either part may have a '#' of its own.
std::pair<std::string, std::vector<std::string>> SplitReference(const std::string& reference) {
  std::error_code unknown;
  if (fs::exists(reference, unknown)) return {reference, {}};
  for (std::size_t mark = 0; (mark = reference.find('#', mark + 1)) != reference.npos;) {
    const std::string path = reference.substr(0, mark);
    if (path == "-" || fs::exists(path, unknown)) return {path, {reference.substr(mark + 1)}};
  }
  return {reference, {}};
}

class Opener {
 public:
  Opener(const Request& request, SpoolSpace& space) : request_(request), space_(space) {}

  absl::StatusOr<InputFile> Open(const std::string& path, std::span<const std::string> globs,
                                 bool operand) {
    if (path == "-" && std::exchange(read_standard_input_, true)) {
      return Invalid("standard input can be only one of the inputs");
    }
    ProgressBar bar("reading", !request_.quiet);
    std::error_code unknown;
    const auto size = static_cast<Index>(fs::file_size(path, unknown));
    ReadOptions options = request_.read;
    options.content_first = !operand;
    options.progress = bar.AddPart(unknown ? 0 : size);
    InputFile file = {path};
    REAXIS_ASSIGN_OR_RETURN(file.contents, ReadTensorFile(path, options, space_));
    if (!file.contents.note.empty()) paths_of_note_[file.contents.note].push_back(path);

    const std::vector<Member>& members = file.contents.members;

    for (const std::string& glob : globs) REAXIS_RETURN_IF_ERROR(Pick(glob, file));
    columns_are_used_ |= file.contents.format->read == ReadCsv;
    for (const Member& member : members) {
      if (globs.empty()) file.picked.push_back(&member);
      dtype_is_used_ |= !member.tensor.ok() || member.tensor->spec.dtype == options.dtype;
    }
    return file;
  }

  absl::StatusOr<InputFile> OpenNamed(const NamedFile& named) {
    const auto [path, globs] = SplitReference(named.reference);
    REAXIS_ASSIGN_OR_RETURN(InputFile file, Open(path, globs, /*operand=*/false));
    const std::vector<Member>& members = file.contents.members;
    if (const std::size_t count = file.picked.size(); count != 1) {
      return Invalid("@", Printable(named.name), " needs one tensor, and ",
                     Printable(named.reference), " gives ", count, "; write ", InputName(path),
                     "#TENSOR with one of ", ListNames(members));
    }
    return file;
  }

  absl::Status Finish() const {
    if (const std::optional<DType> dtype = request_.read.dtype; dtype && !dtype_is_used_) {
      return Invalid(InputName(request_.paths[0]), " names its own dtype, which is not --dtype ",
                     *dtype, "; to change it, apply 'cast(", *dtype,
                     ")', and to read its bytes as they are, pass --from raw");
    }
    if (!request_.read.columns.empty() && !columns_are_used_) {
      return Invalid("--columns is for delimited text; for other data, apply 'slice(:, 1:3)'");
    }
    if (request_.quiet) return absl::OkStatus();
    for (const auto& [note, paths] : paths_of_note_) {
      Say(Cat(InputName(paths[0]), paths.size() > 1 ? Cat(" and ", paths.size() - 1, " more") : "",
              ": ", note));
    }
    return absl::OkStatus();
  }

 private:
  const Request& request_;
  SpoolSpace& space_;
  std::map<std::string, std::vector<std::string>> paths_of_note_;
  bool read_standard_input_ = false;
  bool dtype_is_used_ = false;
  bool columns_are_used_ = false;
};

// Lets an input be read more than once.
absl::Status Rewindable(Input& input, SpoolSpace& space) {
  if (input.store->access() != Access::kSequential) return absl::OkStatus();
  auto spool = std::make_shared<Spool>(space);
  REAXIS_RETURN_IF_ERROR(CopyStore(*input.store, *spool, 0, {}));
  input.store = std::move(spool);
  return absl::OkStatus();
}

}  // namespace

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
  std::set<std::string_view> picked;
  for (const Member* member : file.picked) picked.insert(member->name);
  for (const InputFile& operand : files) {
    if (!IsSameFile(operand.path, file.path)) continue;
    for (const Member* member : operand.picked) picked.insert(member->name);
  }
  std::vector<const Member*> others;
  for (const Member& member : file.contents.members) {
    if (!picked.contains(member.name)) others.push_back(&member);
  }
  return others;
}

absl::StatusOr<Inputs> OpenInputs(const Request& request, SpoolSpace& space) {
  Opener opener(request, space);
  Inputs inputs;
  bool globs_are_used = request.globs.empty();
  for (const std::string& reference : request.paths) {
    const auto [path, globs] = SplitReference(reference);
    globs_are_used |= globs.empty();
    REAXIS_ASSIGN_OR_RETURN(
        inputs.files.emplace_back(),
        opener.Open(path, globs.empty() ? request.globs : globs, /*operand=*/true));
  }
  if (!globs_are_used) return Invalid("--tensor picks nothing where each input has its #TENSOR");
  const bool several_runs = inputs.files[0].picked.size() > 1;
  for (const NamedFile& named : request.with) {
    InputFile& file = inputs.named_files.emplace_back();
    REAXIS_ASSIGN_OR_RETURN(file, opener.OpenNamed(named));
    REAXIS_ASSIGN_OR_RETURN(inputs.named.emplace_back(), file.Open(*file.picked[0]));
    inputs.named.back().name = named.name;
    if (several_runs) REAXIS_RETURN_IF_ERROR(Rewindable(inputs.named.back(), space));
  }
  REAXIS_RETURN_IF_ERROR(opener.Finish());
  return inputs;
}

}  // namespace reaxis::cli
