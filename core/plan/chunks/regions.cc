#include "core/plan/chunks/regions.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/plan/chunks/bundles.h"
#include "core/plan/chunks/chunk_plan.h"
#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

// A window on a chunked input.
struct ChunkReader {
  Window* window;
  ByteReach reach;
  Shape extents;
  GatherPlan* gather;  // If indices move it.
};

// The least region that holds the reaches, and starts where chunks do on the axes that have
// several.
ChunkPlan RegionOf(const ChunkLayout& layout, std::span<const ByteReach> reaches) {
  const DimensionIndex rank = Rank(layout.chunk);
  Shape extents = layout.spec.shape;
  extents.push_back(ElementSize(layout.spec.dtype));
  const Indices sizes = DenseStrides(extents, 1);
  const Indices firsts = FindMerges(extents, reaches);
  ChunkPlan region{layout};
  for (std::size_t run = 0; run + 1 < firsts.size(); ++run) {
    const Index inner = firsts[run + 1] - 1;
    const auto place = [&](Index address) {
      return address % (sizes[firsts[run]] * extents[firsts[run]]) / sizes[inner];
    };
    Index low = kMaxIndex;
    Index high = 0;
    Index step = inner > firsts[run] ? extents[inner] : 0;
    for (const ByteReach& reach : reaches) {
      low = std::min(low, place(reach.lowest));
      high = std::max(high, place(reach.highest));
      step = std::gcd(step, place(reach.lowest) - place(reaches[0].lowest));
      for (const Index stride : reach.strides) step = std::gcd(step, place(stride));
    }
    bool is_whole = false;  // Once an outer axis of the run has several positions.
    for (Index axis = firsts[run]; axis < std::min<Index>(inner + 1, rank); ++axis) {
      const Index unit = sizes[axis] / sizes[inner];
      const Index chunk = layout.chunk[axis];
      Index gap = axis == inner ? std::max<Index>(step, 1) : 1;
      Index first = is_whole ? low / unit % gap : low / unit % extents[axis];
      Index last = is_whole ? extents[axis] - 1 : high / unit % extents[axis];
      const bool has_one_chunk = first / chunk == last / chunk;
      if (!has_one_chunk && gap < chunk) {
        gap = std::gcd(gap, chunk);
        first -= first % chunk / gap * gap;
      }
      const Index count = (last - first) / gap + 1;
      region.start.push_back(first);
      region.step.push_back(gap);
      region.shape.push_back(count);
      region.period.push_back(has_one_chunk ? count : std::max<Index>(chunk / gap, 1));
      is_whole = is_whole || count > 1;
    }
  }
  return region;
}

bool MayShareChunks(const ChunkPlan& a, const ChunkPlan& b) {
  for (DimensionIndex axis = 0; axis < Rank(a.shape); ++axis) {
    const auto chunk_at = [&](const ChunkPlan& region, Index position) {
      return (region.start[axis] + position * region.step[axis]) / region.layout.chunk[axis];
    };
    if (chunk_at(a, a.shape[axis] - 1) < chunk_at(b, 0)) return false;
    if (chunk_at(b, b.shape[axis] - 1) < chunk_at(a, 0)) return false;
  }
  return true;
}

// A region, and the windows that will read it.
struct Cluster {
  Cluster(const ChunkLayout& layout, std::vector<ChunkReader> all) : readers(std::move(all)) {
    std::vector<ByteReach> reaches;
    reaches.reserve(readers.size());
    for (const ChunkReader& reader : readers) reaches.push_back(reader.reach);
    region = RegionOf(layout, reaches);
  }

  std::vector<ChunkReader> readers;
  ChunkPlan region;
};

// Joins clusters for which `belong_together` holds, until there are none.
template <typename Test>
void JoinClusters(std::vector<Cluster>& clusters, Test belong_together) {
  for (std::size_t later = 1; later < clusters.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!belong_together(clusters[earlier].region, clusters[later].region)) continue;
      std::vector<ChunkReader> readers = clusters[earlier].readers;
      readers.insert(readers.end(), clusters[later].readers.begin(), clusters[later].readers.end());
      clusters[earlier] = Cluster(clusters[later].region.layout, std::move(readers));
      clusters.erase(clusters.begin() + later);
      return JoinClusters(clusters, belong_together);
    }
  }
}

// No chunk lies in more than two of the regions, and regions that share one are decoded once each.
std::vector<Cluster> FindClusters(const ChunkLayout& layout, std::vector<ChunkReader> readers) {
  if (std::ssize(readers) > kMostRegions) return {Cluster(layout, std::move(readers))};
  std::vector<Cluster> clusters;
  clusters.reserve(readers.size());
  for (const ChunkReader& reader : readers) clusters.push_back(Cluster(layout, {reader}));
  JoinClusters(clusters, [](const ChunkPlan& a, const ChunkPlan& b) {
    return a.start == b.start && a.step == b.step && a.shape == b.shape;
  });
  // Boxes that meet two by two also meet all together.
  JoinClusters(clusters, [&](const ChunkPlan& a, const ChunkPlan& b) {
    return MayShareChunks(a, b) && std::ranges::any_of(clusters, [&](const Cluster& third) {
             const ChunkPlan& c = third.region;
             return &c != &a && &c != &b && MayShareChunks(a, c) && MayShareChunks(b, c);
           });
  });
  for (Cluster& cluster : clusters) {
    for (const Cluster& other : clusters) {
      if (&other == &cluster || !MayShareChunks(cluster.region, other.region)) continue;
      cluster.region.most_decodes = 1;
    }
  }
  return clusters;
}

void MoveToRegion(const ChunkPlan& region, StoreId store, const ChunkReader& reader) {
  const Index width = ElementSize(region.layout.spec.dtype);
  const Indices strides = DenseStrides(region.shape, width);
  const auto moved = [&](Index address) {
    const Indices position = Coordinates(region.layout.spec.shape, address / width);
    Index result = address % width;
    for (DimensionIndex axis = 0; axis < Rank(position); ++axis) {
      result += (position[axis] - region.start[axis]) / region.step[axis] * strides[axis];
    }
    return result;
  };
  Window& window = *reader.window;
  window.store = store;
  if (region.shape == region.layout.spec.shape) return;
  const auto move_stride = [&](Index& stride, Index extent) {
    stride = extent > 1 ? moved(window.offset + stride) - moved(window.offset) : 0;
  };
  for (DimensionIndex axis = 0; axis < Rank(reader.extents); ++axis) {
    move_stride(window.strides[axis], reader.extents[axis]);
  }
  if (reader.gather != nullptr) move_stride(reader.gather->step, reader.gather->extent);
  window.offset = moved(window.offset);
}

void ListReaders(Pass& pass, std::span<const ChunkLayout* const> layouts,
                 std::map<StoreId, std::vector<ChunkReader>>& readers) {
  for (View& view : pass.views) {
    GatherPlan* gather =
        pass.is<GatherPlan>() && &view == pass.views.data() ? &pass.gather() : nullptr;
    for (Piece& piece : view.pieces) {
      for (Window& window : piece.windows) {
        if (window.store >= std::ssize(layouts) || layouts[window.store] == nullptr) continue;
        Indices strides = window.strides;
        Shape extents = piece.region.extents;
        if (gather != nullptr) {
          strides.push_back(gather->step);
          extents.push_back(gather->extent);
        }
        const ByteReach reach(window.offset, strides, extents, ElementSize(window.dtype));
        readers[window.store].push_back({&window, reach, piece.region.extents, gather});
      }
    }
  }
}

// With a bundle of one chunk, on one thread.
Index LeastMemory(const ChunkPlan& chunks) {
  const Index bundle = DataBytes({chunks.layout.spec.dtype, chunks.period});
  return SaturatingAdd(BufferFootprint(bundle), chunks.ThreadMemory());
}

// Names the limit that would do for all the chunks of the plan.
absl::Status CheckChunksFit(const Plan& plan, Index limit) {
  const auto need = [](const StorePlan& store) {
    return store.chunks ? LeastMemory(*store.chunks) : 0;
  };
  const StorePlan& store = *std::ranges::max_element(plan.stores, {}, need);
  const Index least = SaturatingAdd(need(store), std::min(need(store) / 8, Index{4} << 20));
  if (least <= limit) return absl::OkStatus();
  const bool is_output = store.role == StorePlan::Role::kOutput;
  const int shift = least > (1 << 20) ? 20 : 10;
  const ChunkLayout& layout = store.chunks->layout;
  return absl::ResourceExhaustedError(Cat(
      "a chunk of ", is_output ? "the output" : Cat("input ", store.number), " is ", layout.chunk,
      ", or ", FormatBytes(layout.chunk_bytes()), ", which is too large for a memory limit of ",
      FormatBytes(limit), "; --memory-limit ", CeilDiv(least, Index{1} << shift),
      shift == 20 ? "MiB" : "KiB", " would do", is_output ? ", or smaller --chunks" : ""));
}

}  // namespace

absl::Status FindChunkRegions(const PlanRequest& request, Plan& plan) {
  if (request.input_chunks.empty() && request.output_chunks.empty()) return absl::OkStatus();
  for (StorePlan& store : plan.stores) {
    if (store.role != StorePlan::Role::kOutput || request.output_chunks.empty()) continue;
    const ByteReach all(0, {}, {}, store.size);
    store.chunks =
        std::make_shared<ChunkPlan>(RegionOf(request.output_chunks[store.number], {&all, 1}));
  }
  std::map<StoreId, std::vector<ChunkReader>> readers;
  for (Pass& pass : plan.passes) ListReaders(pass, request.input_chunks, readers);
  for (auto& [input, each] : readers) {
    for (const Cluster& cluster : FindClusters(*request.input_chunks[input], std::move(each))) {
      const ChunkPlan& region = cluster.region;
      for (const ChunkReader& reader : cluster.readers) {
        MoveToRegion(region, static_cast<StoreId>(plan.stores.size()), reader);
      }
      plan.stores.push_back({.role = StorePlan::Role::kDecoded,
                             .access = Access::kRandom,
                             .size = DataBytes({region.layout.spec.dtype, region.shape}),
                             .number = input,
                             .chunks = std::make_shared<ChunkPlan>(region)});
    }
  }
  return CheckChunksFit(plan, request.limits.memory);
}

Index ChunkReserve(const Plan& plan, const Limits& limits) {
  Index least = 0;
  Index wanted = 0;
  for (const StorePlan& store : plan.stores) {
    if (!store.chunks) continue;
    least = std::max(least, LeastMemory(*store.chunks));
    const Index bundle = std::min(store.size, WantedBundle(*store.chunks, limits.threads));
    const Index threads = SaturatingMultiply(store.chunks->ThreadMemory(), limits.threads);
    wanted = std::max(wanted, SaturatingAdd(BufferFootprint(bundle), threads));
  }
  return std::max(least, std::min(wanted, limits.memory / 4));
}

}  // namespace reaxis
