#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <filesystem>
#include <fstream>

#include "core/io/file_or_pipe.h"
#include "core/io/output.h"
#include "core/io/spool.h"

namespace {
bool unnamed_files_work = true;
}  // namespace

extern "C" int __real_open(const char* path, int flags, ...);
extern "C" int __wrap_open(const char* path, int flags, ...) {
  const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if (unnamed && !unnamed_files_work) {
    errno = EOPNOTSUPP;
    return -1;
  }
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return __real_open(path, flags, mode);
}

namespace reaxis {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The parameter is whether the file system has O_TMPFILE.
class Files : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
    unnamed_files_work = GetParam();
  }
  void TearDown() override { fs::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ + "/" + name; }
  void Put(const std::string& name, const std::string& text) { std::ofstream(Path(name)) << text; }
  std::string Get(const std::string& name) const {
    std::string text;
    std::getline(std::ifstream(Path(name)), text);
    return text;
  }
  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      names.push_back(entry.path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  std::string folder_ = testing::TempDir() + "reaxis-io-XXXXXX";
};

INSTANTIATE_TEST_SUITE_P(UnnamedFiles, Files, testing::Bool());

TEST_P(Files, OutputReplacesTheOldFileOnlyAtCommit) {
  Put("out", "old");
  fs::permissions(Path("out"), fs::perms::owner_read | fs::perms::owner_write);
  const auto output = Output::Create(Path("out")).value();
  ASSERT_TRUE(output->WriteAt(3, AsBytes("def")).ok());
  ASSERT_TRUE(output->WriteAt(0, AsBytes("abc")).ok());
  EXPECT_EQ(Get("out"), "old");
  if (!GetParam()) {
    EXPECT_EQ(Names().size(), 2U);
  }
  ASSERT_TRUE(output->Commit().ok());
  EXPECT_EQ(Get("out"), "abcdef");
  EXPECT_THAT(Names(), ElementsAre("out"));
  EXPECT_EQ(fs::status(Path("out")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_P(Files, DroppedOutputLeavesNothing) {
  Put("out", "old");
  ASSERT_TRUE(Output::Create(Path("out")).value()->Append("new").ok());
  ASSERT_TRUE(OutputFolder::Create(Path("folder")).value().Add("a").value()->Append("new").ok());
  EXPECT_EQ(Get("out"), "old");
  EXPECT_THAT(Names(), ElementsAre("out"));
}

TEST_P(Files, OutputGoesThroughALink) {
  fs::create_symlink("real", Path("link"));
  const auto output = Output::Create(Path("link")).value();
  ASSERT_TRUE(output->Append("new").ok() && output->Commit().ok());
  EXPECT_TRUE(fs::is_symlink(Path("link")));
  EXPECT_EQ(Get("real"), "new");
}

TEST_P(Files, FolderAppearsWhole) {
  OutputFolder folder = OutputFolder::Create(Path("folder/")).value();
  ASSERT_TRUE(folder.Add("a").value()->Append("1").ok());
  ASSERT_TRUE(folder.Add("b").value()->Append("2").ok());
  EXPECT_FALSE(fs::exists(Path("folder")));
  ASSERT_TRUE(folder.Commit().ok());
  EXPECT_EQ(Get("folder/a") + Get("folder/b"), "12");
  EXPECT_THAT(Names(), ElementsAre("folder"));
  EXPECT_FALSE(OutputFolder::Create(Path("folder")).ok());
}

TEST_P(Files, ChangedInputFailsAtTheEnd) {
  Put("in", "abcdef");
  SpoolSpace space;
  const auto store = FileOrPipe::Open(Path("in"), space).value().Whole().value();
  EXPECT_TRUE(store->Finish().ok());
  fs::last_write_time(Path("in"), fs::last_write_time(Path("in")) + std::chrono::seconds(1));
  EXPECT_THAT(store->Finish().ToString(), HasSubstr("changed while it was being read"));
  fs::resize_file(Path("in"), 2);
  EXPECT_THAT(ReadHead(*store, 6).status().ToString(), HasSubstr("from 6 to 2 bytes"));
}

TEST_P(Files, SpoolsShareASpillFileAndItsLimit) {
  constexpr Index kBlockEnd = Index{64} << 20;
  SpoolSpace space(folder_, 2 * kBlockEnd + 100);
  Spool first(space);
  ASSERT_TRUE(first.Append(AsBytes("start")).ok());
  {
    Spool second(space);
    ASSERT_TRUE(second.WriteAt(kBlockEnd - 3, AsBytes("second")).ok());
    ASSERT_TRUE(first.WriteAt(kBlockEnd - 3, AsBytes("first!")).ok());
    std::string text(6, ' ');
    ASSERT_TRUE(second.Read(kBlockEnd - 3, AsWritableBytes(text)).ok());
    EXPECT_EQ(text, "second");
    EXPECT_TRUE(absl::IsResourceExhausted(first.GrowTo(kBlockEnd + 200)));
  }
  EXPECT_TRUE(first.GrowTo(kBlockEnd + 200).ok());
  EXPECT_EQ(ReadHead(first, 5).value(), "start");
  EXPECT_THAT(Names(), IsEmpty());
}

}  // namespace
}  // namespace reaxis
