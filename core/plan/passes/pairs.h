// Finds the comparisons of all pairs that can run as a pass over pairs, which scores whole vectors
// a tile at a time. That pass has the fast products, and can keep only the best of the scores.
#pragma once

#include "core/plan/plan.h"

namespace reaxis {

// Whether the fast products take this comparison of vectors of `dtype` with `length` elements. They
// round in an order of their own, so nothing but these may decide.
bool HasProduct(const Fold& fold, DType dtype, Index length);

// Gives the fold its PairsPlan. Fails if one of its axes belongs to both tensors.
bool MakePairsPass(Pass& pass, bool is_product);

// Joins each comparison of all pairs with the topk that alone reads it, wherever `memory` has room
// for the best scores of one vector. The results have the same bits as without.
void JoinPairsWithTopk(Plan& plan, Index memory);

}  // namespace reaxis
