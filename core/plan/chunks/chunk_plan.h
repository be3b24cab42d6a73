// How a plan reads a chunked input or writes a chunked output.
//
// Passes know nothing of chunks. They read and write boxes of a row-major store, as they do with a
// file. Behind it, a few bundles of whole chunks are held decoded, and the planner makes sure that
// a pass is done with one bundle before that is dropped.
#pragma once

#include <map>
#include <vector>

#include "core/plan/reach.h"
#include "core/tensor/chunk_layout.h"

namespace reaxis {

// The store's bytes as an array whose axes the pass's windows never carry between. They are the
// store's own axes and one for the bytes of an element, merged where need be.
struct MergedAxes {
  Shape extents;
  Shape quanta;             // A cut at a multiple of this splits no chunk.
  Shape chunks_in_quantum;  // Counted along the axes that were merged.
  Shape chunks;
};

// The bundles of one store in one pass, which tile it.
struct Bundling {
  MergedAxes axes;
  Shape bundle;  // On the merged axes.
  // The axis, if any, along which the pass goes back and forth between two bundles.
  DimensionIndex paired_axis = -1;
  // Whether they are dropped when the one piece that reads them has given its last box.
  bool ends_with_piece = false;
  Index memory = 0;  // For bundles, and for a box that lies across two.
  int threads = 1;   // That decode or encode at once.
};

// The store is a region of the layout's array: on each axis, `shape` positions that are `step`
// apart. It has no element of a chunk that no slice touches. An output's region is all of it.
struct ChunkPlan {
  Shape counts() const { return ChunkLayout{.spec = {.shape = shape}, .chunk = period}.counts(); }
  // What one thread needs to decode or encode a chunk.
  Index ThreadMemory() const;

  ChunkLayout layout;
  Indices start;
  Indices step;
  Shape shape;
  Shape period;  // The region's positions in each chunk. Only its last chunk can have fewer.
  // How many passes may decode it. The last of those stores it, if others still need it.
  int most_decodes = 2;
  std::map<int, Bundling> passes;  // By their numbers in the plan.
};

MergedAxes MergeChunkAxes(const ChunkPlan& chunks, std::span<const ByteReach> reaches);

}  // namespace reaxis
