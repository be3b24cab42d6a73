#include "core/plan/schedule/streams.h"

#include <algorithm>
#include <utility>

#include "core/plan/passes/flow.h"
#include "core/plan/schedule/commit.h"
#include "core/plan/schedule/copies.h"

namespace reaxis {
namespace {

Pass VerbatimCopy(StoreId from, StoreId to, Index size) {
  return {{View::Dense(from, DType::kUint8, Shape{size})}, {to}};
}

// Copies a stream to a temporary, and makes the pass and all later ones read that.
void StoreStream(Agenda& agenda, StoreId input, std::span<Pass> current) {
  const Index size = agenda.store(input).size;
  const StoreId stored = AddTemporary(agenda.plan, size);
  agenda.ledger.Hold(stored);
  Pass copy = VerbatimCopy(input, stored, size);
  agenda.chooser().Choose(copy);
  Commit(agenda, std::move(copy));
  Redirect(current, input, stored);
  Redirect(agenda.later(), input, stored);
}

// Computes while the stream arrives. A result that is itself streamed waits in a temporary.
bool TryStreaming(Agenda& agenda, const Pass& original, const View& stream) {
  Pass pass = original;
  std::vector<Pass*> copies;
  const StoreId output = pass.targets[0];
  const Index size = agenda.store(output).size;
  const bool waits = !pass.is<FoldPlan>() && agenda.store(output).access == Access::kSequential;
  if (pass.is<FoldPlan>()) copies = agenda.RedirectToOutputs(pass, /*streaming=*/true);
  if (waits) {
    if (!agenda.ledger.FitsInMemory(size) &&
        size > agenda.store(stream.pieces[0].leading().store).size) {
      return false;
    }
    pass.targets[0] = AddTemporary(agenda.plan, size);
  }
  const StoreId target = pass.targets[0];
  agenda.HoldTargets(pass);
  if (!agenda.chooser().ChooseForStream(pass, stream) ||
      !agenda.ledger.Bundles(pass, Ends::kTargets)) {
    agenda.ReleaseTargets(pass);
    return false;
  }
  Drop(copies);
  Commit(agenda, std::move(pass));
  if (waits) AddCopy(agenda, VerbatimCopy(target, output, size));
  return true;
}

}  // namespace

void StoreEarlyStreams(Agenda& agenda) {
  const auto is_stream = [](const StorePlan& each) {
    return each.role == StorePlan::Role::kInput && each.access == Access::kSequential;
  };
  if (std::ranges::none_of(agenda.plan.stores, is_stream)) return;
  const std::vector<Index> readers = agenda.CountReaders();
  std::vector<StoreId> streams;
  for (StoreId id = 0; id < std::ssize(readers); ++id) {
    if (is_stream(agenda.store(id)) && readers[id] > 0) streams.push_back(id);
  }
  if (!streams.empty() && readers[streams.back()] == 1) {
    agenda.stream = streams.back();
    streams.pop_back();
  }
  for (const StoreId id : streams) StoreStream(agenda, id, {});
}

// No upload may be left when a download starts, which with several outputs can be at any pass.
void StoreStreamIfDue(Agenda& agenda, Pass& pass) {
  const bool may_download =
      agenda.request.sink == Access::kSequential && agenda.plan.outputs.size() != 1;
  if (agenda.stream >= 0 && may_download && !Reads(pass, agenda.stream)) {
    StoreStream(agenda, std::exchange(agenda.stream, -1), {&pass, 1});
  }
}

bool TryWhileStreaming(Agenda& agenda, Pass& pass) {
  const auto reads_stream = [&](const Piece& piece) {
    return std::ranges::count(piece.windows, agenda.stream, &Window::store) > 0;
  };
  const auto view = std::ranges::find_if(
      pass.views, [&](const View& each) { return std::ranges::any_of(each.pieces, reads_stream); });
  if (view == pass.views.end()) return false;
  const StoreId stream = std::exchange(agenda.stream, -1);
  if ((pass.is<FoldPlan>() || pass.is<PlainCopy>()) && view->pieces.size() == 1 &&
      view->pieces[0].leading().store == stream) {
    if (TryStreaming(agenda, pass, *view)) return true;
    const Index size = agenda.store(stream).size;
    const bool spills_no_more = agenda.store(pass.targets[0]).size <= size;
    if (!pass.is<FoldPlan>() && !agenda.ledger.FitsInMemory(size) && spills_no_more &&
        TryTwoPasses(agenda, pass, 0)) {
      return true;
    }
  }
  StoreStream(agenda, stream, {&pass, 1});
  return false;
}

}  // namespace reaxis
