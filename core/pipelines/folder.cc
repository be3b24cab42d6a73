#include "core/pipelines/folder.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/io/file.h"
#include "core/io/npy_header.h"
#include "core/io/stores.h"
#include "core/ops/chain_text.h"
#include "core/ops/names.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

namespace fs = std::filesystem;

// With these limits the list of a folder's contents fits one message.
constexpr std::size_t kMostFiles = 4096;
constexpr Index kMostText = Index{2} << 20;

bool IsPrintable(std::string_view text) { return Printable(text, kMaxChainBytes) == text; }

std::string ExtensionOf(const fs::path& file) {
  return absl::AsciiStrToLower(file.extension().native());
}

// The names of the folder's programs and tensors, in order.
absl::StatusOr<std::set<fs::path>> ListFiles(const fs::path& folder) {
  std::error_code error;
  std::set<fs::path> names;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    const fs::path name = next->path().filename();
    if (name.native().starts_with('.')) continue;
    if (ExtensionOf(name) == ".chain" || ExtensionOf(name) == ".npy") names.insert(name);
    if (names.size() > kMostFiles) return Invalid("it has more than ", kMostFiles, " files");
  }
  if (error) return Invalid(error.message());
  return names;
}

// The store holds the file open, so it keeps these contents if another file takes the name.
absl::StatusOr<std::shared_ptr<Store>> OpenRegularFile(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return Invalid(error ? error.message() : "it is not a regular file");
  }
  REAXIS_ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY));
  return MakeFileStore(std::move(file), /*path=*/"");
}

// Clients are sent a program's text, and protobuf takes only UTF-8.
absl::Status CheckEncoding(std::string text) {
  const auto is_blank = [](char each) { return each != '\n' && absl::ascii_isspace(each); };
  std::ranges::replace_if(text, is_blank, ' ');
  for (std::size_t start = 0, line = 1; start < text.size(); ++line) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    if (!IsPrintable(std::string_view(text).substr(start, end - start))) {
      return Invalid("line ", line, " is not UTF-8, or holds a control character");
    }
    start = end + 1;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadProgram(Store& file) {
  if (std::cmp_greater(file.size(), kMaxChainBytes)) {
    return Invalid("it has ", file.size(), " bytes, and a program may have ", kMaxChainBytes);
  }
  REAXIS_ASSIGN_OR_RETURN(std::string text, ReadHead(file, file.size()));
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  // A mistake at the very end then lies on the last line that has any text.
  absl::StripTrailingAsciiWhitespace(&text);
  REAXIS_RETURN_IF_ERROR(CheckEncoding(text));
  const absl::StatusOr<Chain> parsed = ParseChain(text);
  if (!parsed.ok()) {
    // The parser gives only the column where there is one line.
    const bool one_line = text.find('\n') == std::string::npos;
    return one_line ? WithContext("line 1", parsed.status()) : parsed.status();
  }
  // A file is empty while it is being written, and must not then pass inputs through unchanged.
  if (parsed->statements == Chain().statements) {
    return Invalid("it holds no program; one that gives its input back is @input");
  }
  return text;
}

// Kubernetes changes all the files of a mounted ConfigMap at once, by pointing this link elsewhere.
fs::path ConfigMapVersion(const fs::path& folder) {
  std::error_code none;
  return fs::read_symlink(folder / "..data", none);
}

}  // namespace

absl::StatusOr<PipelineFolder> PipelineFolder::Load(const std::string& path) {
  for (;;) {
    const fs::path version = ConfigMapVersion(path);
    PipelineFolder folder;
    const absl::Status status = folder.AddFiles(path);
    if (ConfigMapVersion(path) != version) continue;
    if (!status.ok()) return Invalid(status.message());
    return folder;
  }
}

absl::Status PipelineFolder::AddFiles(const std::string& path) {
  // The path may be a link that is switched between versions, so it is followed only once.
  std::error_code error;
  const fs::path folder = fs::canonical(path, error);
  if (error) return Invalid(PrintablePath(path), ": ", error.message());
  const absl::StatusOr<std::set<fs::path>> files = ListFiles(folder);
  REAXIS_RETURN_IF_ERROR(WithContext(PrintablePath(path), files.status()));

  Index text_bytes = 0;
  const auto add = [&](const fs::path& file) -> absl::Status {
    const std::string name = file.stem();
    if (!IsPrintable(name)) return Invalid("its name is not UTF-8, or holds a control character");
    REAXIS_ASSIGN_OR_RETURN(const std::shared_ptr<Store> store, OpenRegularFile(folder / file));
    const bool is_tensor = ExtensionOf(file) == ".npy";
    if (is_tensor ? tensors_.contains(name) : pipelines_.contains(name)) {
      return Invalid("another file already has the name ", Quoted(name));
    }
    if (is_tensor) {
      if (name == kSelfName || name == kFirstInputName) {
        return Invalid("@", name, " has a meaning of its own in programs; rename the file");
      }
      REAXIS_ASSIGN_OR_RETURN(tensors_[name], OpenNpy(store, std::nullopt));
      tensors_[name].name = name;
      return absl::OkStatus();
    }
    if (name == kReservedName) return Invalid("the name ", Quoted(name), " is reserved");
    REAXIS_ASSIGN_OR_RETURN(pipelines_[name], ReadProgram(*store));
    text_bytes += store->size();
    if (text_bytes <= kMostText) return absl::OkStatus();
    return Invalid("with it the folder's programs have more than ", FormatBytes(kMostText));
  };
  for (const fs::path& file : *files) {
    REAXIS_RETURN_IF_ERROR(WithContext(PrintablePath((path / file).native()), add(file)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> PipelineFolder::Find(std::string_view name) const {
  if (const auto found = pipelines_.find(name); found != pipelines_.end()) {
    return std::string_view(found->second);
  }
  if (pipelines_.empty()) {
    return Invalid("unknown pipeline ", Quoted(name),
                   "; none is loaded, which takes --pipelines DIR with files NAME.chain");
  }
  std::vector<std::string_view> names;
  names.reserve(pipelines_.size());
  for (const auto& [known, text] : pipelines_) names.push_back(known);
  return Invalid(UnknownName("pipeline", name, names));
}

void PipelineFolder::AddTensors(const Chain& chain, std::vector<Input>& inputs) const {
  if (tensors_.empty()) return;
  const std::vector<TensorName> names = InputNames(chain);
  if (inputs.empty() && std::ranges::count(names, kFirstInputName) > 0) return;
  for (const TensorName& name : names) {
    const auto found = tensors_.find(name);
    if (found != tensors_.end() && std::ranges::count(inputs, name, &Input::name) == 0) {
      inputs.push_back(found->second);
    }
  }
}

void PipelineFolder::SetStore(const std::string& name, std::shared_ptr<Store> store) {
  tensors_.at(name).store = std::move(store);
}

}  // namespace reaxis
