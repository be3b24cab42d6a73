#include "bench/service/search.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/base/status.h"
#include "core/io/memory.h"

namespace reaxis::bench {
namespace {

constexpr Index kCorpusRows = 200'000;
constexpr Index kMostQueries = 32;
constexpr Index kVectorLength = 256;
constexpr const char* kSearchChain =
    "compare(dot, @corpus, axes=[1], all_pairs=true, accumulate=float32) | topk(10)";

Input RowsOf(const std::vector<float>& numbers, Index first, Index count, std::string name = "") {
  const auto rows = std::span(numbers).subspan(first * kVectorLength, count * kVectorLength);
  return Input::FromBytes({DType::kFloat32, {count, kVectorLength}}, std::as_bytes(rows),
                          std::move(name));
}

}  // namespace

ResidentSearch::ResidentSearch() : numbers_((kCorpusRows + kMostQueries) * kVectorLength) {
  std::minstd_rand random(7);
  for (float& number : numbers_) number = std::uniform_real_distribution<float>(-1, 1)(random);
  // A buffer lies on huge pages, as the server's copy does.
  const Input loose = RowsOf(numbers_, 0, kCorpusRows);
  const Tensor corpus = engine_.Apply("", {&loose, 1}).value()[0];
  corpus_ = {
      .name = "corpus", .spec = corpus.spec, .store = std::make_shared<MemoryStore>(corpus.data)};

  std::string folder = DefaultSpillFolder() + "/reaxis-bench-XXXXXX";
  REAXIS_CHECK(::mkdtemp(folder.data()) != nullptr);
  std::ofstream(folder + "/nearest.chain") << kSearchChain;
  std::ofstream(folder + "/corpus.raw")
      .write(reinterpret_cast<const char*>(numbers_.data()), loose.store->size());
  REAXIS_CHECK(testing::Process({testing::ProgramPath("reaxis"), "convert", folder + "/corpus.raw",
                                 "--dtype", "float32", "--shape", Cat("-1,", kVectorLength),
                                 "--server", "", "-o", folder + "/corpus.npy"})
                   .Wait() == 0);
  server_.emplace(testing::Words{"--pipelines", folder});
  std::filesystem::remove_all(folder);
  client_ = Client::Create({.addresses = {server_->address()}}).value();
  REAXIS_CHECK(client_->GetServerInfo().value().resident_tensors.at(0).in_memory);
}

Input ResidentSearch::Queries(Index count) const { return RowsOf(numbers_, kCorpusRows, count); }

std::vector<Tensor> ResidentSearch::InProcess(Index queries) {
  const Input inputs[] = {Queries(queries), corpus_};
  return engine_.Apply(kSearchChain, inputs).value();
}

std::vector<Tensor> ResidentSearch::OnServer(Index queries) {
  const Input inputs[] = {Queries(queries)};
  return client_->ApplyCall({.pipeline = "nearest"}, inputs).value();
}

}  // namespace reaxis::bench
