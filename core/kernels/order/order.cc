#include "core/kernels/order/order.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/kernels/order/interpolator.h"
#include "core/kernels/order/loops.h"
#include "core/kernels/order/sort_keys.h"

namespace reaxis {
namespace {

// A key in the high bits, and its position in the low ones.
using Record = std::int64_t;

// With at least twice as many piles as keys to keep, few more than those reach the bound.
constexpr Index kFewestPiles = 64;
// With fewer keys for each pile, sorting them all is as fast.
constexpr Index kShortestPile = 6;

template <typename Bits>
class RowOrderer {
  using Key = typename KeyCode<Bits>::Key;
  static constexpr Index kWidth = sizeof(Bits);

 public:
  RowOrderer(const OrderedRows& rows, bool descending, const OrderWorkspace& parts,
             std::byte* workspace)
      : rows_(rows),
        length_(rows.length),
        code_(rows.dtype, descending),
        loops_(std::get<OrderLoops<Bits>>(FindOrderLoops())),
        parts_(parts),
        keys_(reinterpret_cast<Key*>(workspace)),
        records_(reinterpret_cast<Record*>(workspace + parts.keys)),
        spare_(workspace + parts.keys + parts.records),
        position_mask_(std::bit_ceil(static_cast<std::uint64_t>(length_)) - 1) {}

  void Run(const Sorting& sorting) {
    if (parts_.records == 0) return SortValues();
    const Index keep = std::min(sorting.keep, length_);
    const Index piles = RoundUp(2 * keep, kFewestPiles);
    if (length_ / piles < kShortestPile) return SortRecords(sorting, keep);
    for (Index row = 0; row < rows_.count; ++row) SelectRecords(sorting, row, keep, piles);
  }

  void Run(const Quantiles& quantiles) {
    Interpolator interpolator(quantiles, rows_.dtype, rows_.results[0]);
    ForEachBatch<Key>([&](Index first, Index count) {
      Encode(first, count);
      const std::byte* mask = rows_.mask ? rows_.mask + first * length_ : nullptr;
      if (mask != nullptr) PutMaskedOutLast(mask, count * length_);
      SortKeys(keys_, count, length_, reinterpret_cast<Key*>(spare_));
      for (Index row = 0; row < count; ++row) {
        const Key* keys = keys_ + row * length_;
        Index kept = length_;
        if (mask != nullptr) {
          kept -= std::count(mask + row * length_, mask + (row + 1) * length_, std::byte{0});
        }
        if (code_.is_float() && kept > 0 && keys[kept - 1] == code_.nan()) {
          kept = quantiles.skip_nan ? std::lower_bound(keys, keys + kept, code_.nan()) - keys : 0;
        }
        interpolator.AddRow(kept, [&](Index rank) { return code_.Decode(keys[rank]); });
      }
    });
    interpolator.Flush();
  }

 private:
  const std::byte* Row(Index row) const { return rows_.elements + row * length_ * kWidth; }

  // Calls visit(first, count) for as many rows at a time as the workspace can sort as a Sorted.
  template <typename Sorted, typename Visit>
  void ForEachBatch(Visit visit) const {
    const Index most = RowsAtOnce<Sorted>(length_, parts_.keys);
    for (Index first = 0; first < rows_.count; first += most) {
      visit(first, std::min(most, rows_.count - first));
    }
  }

  bool Encode(Index first, Index count) {
    return loops_.encode(code_, Row(first), count * length_, keys_);
  }

  void PutMaskedOutLast(const std::byte* mask, Index count) {
    Key* const keys = keys_;
    for (Index i = 0; i < count; ++i) {
      const Key key = keys[i];
      keys[i] = mask[i] != std::byte{0} ? key : std::numeric_limits<Key>::max();
    }
  }

  void SortValues() {
    ForEachBatch<Key>([&](Index first, Index count) {
      const bool loses_bits = Encode(first, count);
      SortKeys(keys_, count, length_, reinterpret_cast<Key*>(spare_));
      std::byte* values = rows_.results[0] + first * length_ * kWidth;
      loops_.decode(code_, keys_, count * length_, values);
      for (Index row = 0; loses_bits && row < count; ++row) {
        for (const Key shared : {code_.zero(), code_.nan()}) {
          RestoreBits(shared, Row(first + row), keys_ + row * length_,
                      values + row * length_ * kWidth);
        }
      }
    });
  }

  // Gives the sorted values that have the `shared` key their own bits, in their first order.
  void RestoreBits(Key shared, const std::byte* row, const Key* sorted, std::byte* values) const {
    const auto [first, end] = std::equal_range(sorted, sorted + length_, shared);
    for (Index i = 0, place = first - sorted; place < end - sorted; ++i) {
      const auto bits = ReadNumber<Bits>(row, i);
      WriteNumber(values, place, bits);
      place += code_.EncodeFloat(bits) == shared;
    }
  }

  // A key of 64 bits loses its lowest ones to the position.
  static Record RecordOf(Key key, Index position, Record position_mask) {
    return ((Record{key} << (64 - 8 * sizeof(Key))) & ~position_mask) | position;
  }

  void SortRecords(const Sorting& sorting, Index keep) {
    ForEachBatch<Record>([&](Index first, Index count) {
      Encode(first, count);
      const Index length = length_;
      const Record mask = position_mask_;
      for (Index row = 0; row < count; ++row) {
        const Key* keys = keys_ + row * length;
        Record* records = records_ + row * length;
        for (Index i = 0; i < length; ++i) records[i] = RecordOf(keys[i], i, mask);
      }
      SortKeys(records_, count, length, reinterpret_cast<Record*>(spare_));
      for (Index row = 0; row < count; ++row) {
        SettleLowBits(keys_ + row * length, records_ + row * length, length, keep);
        WriteResults(sorting, first + row, records_ + row * length, keep);
      }
    });
  }

  // Of the least keys of the piles, `keep` are at or below the bound, so the best all are.
  void SelectRecords(const Sorting& sorting, Index row, Index keep, Index piles) {
    Encode(row, 1);
    Key* const minima = reinterpret_cast<Key*>(records_);
    loops_.find_minima(keys_, length_, piles, minima);
    std::nth_element(minima, minima + keep - 1, minima + piles);
    const Index count = loops_.collect(keys_, length_, minima[keep - 1], keep, records_);
    for (Index i = 0; i < count; ++i) {
      records_[i] = RecordOf(keys_[records_[i]], records_[i], position_mask_);
    }
    SortInPlace(records_, count);
    SettleLowBits(keys_, records_, count, keep);
    WriteResults(sorting, row, records_, keep);
  }

  // Sorts again, by the bits that their keys lost, the records that agree in all the others.
  void SettleLowBits(const Key* keys, Record* records, Index count, Index keep) const {
    if constexpr (sizeof(Key) == sizeof(Record)) {
      const Record mask = position_mask_;
      for (Index first = 0, end = 1; first < keep; first = end++) {
        while (end < count && ((records[first] ^ records[end]) & ~mask) == 0) ++end;
        if (end - first == 1) continue;
        for (Index i = first; i < end; ++i) {
          const Index position = records[i] & mask;
          records[i] = (keys[position] & mask) << 32 | position;
        }
        if (!std::is_sorted(records + first, records + end)) {
          SortInPlace(records + first, end - first);
        }
      }
    }
  }

  void WriteResults(const Sorting& sorting, Index row, const Record* records, Index keep) const {
    const Record mask = position_mask_;
    if (sorting.gives_values) {
      const std::byte* elements = Row(row);
      std::byte* values = rows_.results[0] + row * keep * kWidth;
      for (Index i = 0; i < keep; ++i) {
        WriteNumber(values, i, ReadNumber<Bits>(elements, records[i] & mask));
      }
    }
    if (sorting.gives_indices) {
      const Index first = rows_.first_index;
      std::byte* indices = rows_.results[sorting.gives_values ? 1 : 0] + row * keep * 8;
      for (Index i = 0; i < keep; ++i) WriteNumber(indices, i, first + (records[i] & mask));
    }
  }

  const OrderedRows& rows_;
  const Index length_;
  const KeyCode<Bits> code_;
  const OrderLoops<Bits>& loops_;
  const OrderWorkspace parts_;
  Key* const keys_;
  Record* const records_;
  std::byte* const spare_;
  const Record position_mask_;
};

}  // namespace

void OrderRows(const Ordering& ordering, const OrderedRows& rows, std::byte* workspace) {
  const auto* sorting = std::get_if<Sorting>(&ordering);
  WithBits(rows.dtype, [&]<typename Bits>(Bits) {
    RowOrderer<Bits> orderer(rows, sorting != nullptr && sorting->descending,
                             OrderWorkspace(ordering, rows.dtype, rows.length), workspace);
    std::visit([&](const auto& each) { orderer.Run(each); }, ordering);
  });
}

KeyReader MakeKeyReader(DType dtype, bool descending) {
  return WithBits(dtype, [&]<typename Bits>(Bits) -> KeyReader {
    return [code = KeyCode<Bits>(dtype, descending)](const std::byte* elements, Index i) {
      return code.Encode(ReadNumber<Bits>(elements, i));
    };
  });
}

}  // namespace reaxis
