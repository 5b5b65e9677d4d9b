// Sums, extremes and their positions.
#pragma once

#include "plugins/cpu_common/kernels/math.hpp"

namespace tenon::cpu::TENON_ISA {

// These serve scalars and vectors alike. An extreme of floats passes NaN on.
struct Add {
  template <class T>
  T operator()(T a, T b) const {
    return a + b;
  }
};
template <bool kHighest>
struct Extreme {
  template <class T>
  T operator()(T a, T b) const {
    const T best = (kHighest ? b > a : b < a) ? b : a;
    if constexpr (std::is_same_v<T, F>) return is_nan(b) ? b : best;
    if constexpr (kIsFloat<T>) return __builtin_isnan(b) ? b : best;
    return best;
  }
};

// Combines `count` > 0 items, `stride` elements apart, element by element.
template <class T, class Out, class Combine>
void reduce_columns(const T* input, size_t stride, int64_t count, int64_t length, Out* output,
                    Combine combine) {
  for_lanes(length, [&](auto lanes) {
    auto total = lanes.load(input);
    int64_t i = 1;
    for (; i + 4 <= count; i += 4) {
      const auto item = [&](int k) { return lanes.load(input + (i + k) * stride); };
      total = combine(total, combine(combine(item(0), item(1)), combine(item(2), item(3))));
    }
    for (; i < count; ++i) total = combine(total, lanes.load(input + i * stride));
    lanes.store(output, total);
  });
}

// Short, dense items fill the lanes when kLanes of them are taken as one.
template <class T, class Out, class Combine>
void reduce_short_items(const T* input, int64_t count, int64_t length, Out* output,
                        Combine combine) {
  Out partial[kLanes * kLanes];
  const int64_t whole = count / kLanes;
  reduce_columns(input, kLanes * length, whole, kLanes * length, partial, combine);
  for (int64_t c = 0; c < length; ++c) {
    Out total = partial[c];
    if (length == 1) total = fold(load(partial), combine)[0];
    for (int i = 1; length > 1 && i < kLanes; ++i) total = combine(total, partial[i * length + c]);
    for (int64_t i = whole * kLanes; i < count; ++i) {
      total = combine(total, static_cast<Out>(input[i * length + c]));
    }
    output[c] = total;
  }
}

template <class T, class Combine>
void reduce_items(const ReduceArgs& args, Combine combine) {
  using Out = std::conditional_t<kIsFloat<T>, float, int32_t>;
  const auto stride = static_cast<int64_t>(args.stride / sizeof(T));
  const int64_t count = args.count;
  const int64_t length = args.length;
  const auto each_block = [&](const auto& body) {
    for (int64_t i = 0; i < args.repeats; ++i)
      body(as<T>(args.input) + i * count * stride, as<Out>(args.output) + i * length);
  };
  if (length == 1 && count < kLanes) {
    each_block([&](const T* input, Out* output) {
      Out total = input[0];
      for (int64_t i = 1; i < count; ++i)
        total = combine(total, static_cast<Out>(input[i * stride]));
      *output = total;
    });
  } else if (length < kLanes && stride == length && count >= kLanes) {
    each_block([&](const T* input, Out* output) {
      reduce_short_items(input, count, length, output, combine);
    });
  } else {
    each_block([&](const T* input, Out* output) {
      reduce_columns(input, stride, count, length, output, combine);
    });
  }
}

inline void reduce(const ReduceArgs& args) {
  with_element(args.storage, [&]<class T>(T*) {
    if constexpr (!std::is_same_v<T, int8_t>) {
      if (args.kind == TENON_REDUCE_MAX) return reduce_items<T>(args, Extreme<true>{});
      if (args.kind == TENON_REDUCE_MIN) return reduce_items<T>(args, Extreme<false>{});
      reduce_items<T>(args, Add{});
    }
  });
}

// Keys order as the search prefers: the highest wins, and NaN beats every number.
template <class Vector>
I search_key(Vector x, bool smallest) {
  if constexpr (std::is_same_v<Vector, F>) {
    const I magnitude = I(abs(x));
    return is_nan(x)                                 ? splat(INT32_MAX)
           : ((I(x) < 0) ^ splat(smallest ? -1 : 0)) ? -magnitude
                                                     : magnitude;
  } else {
    return smallest ? -x : x;
  }
}

template <class T>
void search_columns(const ArgReduceArgs& args, const T* input, int32_t* output) {
  for_lanes(args.length, [&](auto lanes) {
    I best = splat(INT32_MIN);
    I position{};
    for (int32_t i = 0; i < args.count; ++i) {
      const I key = search_key(lanes.load(input + i * args.length), args.smallest);
      const I wins = args.last ? key >= best : key > best;
      best = wins ? key : best;
      position = wins ? splat(i) : position;
    }
    lanes.store(output, position);
  });
}

// For a row of at least kLanes and at most 2^15 codes: a key and a position fit in one lane.
template <class T>
int32_t search_codes(const ArgReduceArgs& args, const T* input) {
  const int32_t flip = args.last ? 0 : 0x7FFF;
  I best = splat(INT32_MIN);
  for_blocks<kLanes>(args.count, [&](int i) {
    const I key =
        search_key(load(input + i), args.smallest) * 0x8000 + ((lane_numbers() + i) ^ flip);
    best = key > best ? key : best;
  });
  return (fold(best, [](I a, I b) { return a > b ? a : b; })[0] & 0x7FFF) ^ flip;
}

template <class T>
int32_t search_row(const ArgReduceArgs& args, const T* input) {
  const int32_t sign = args.last ? 1 : -1;
  I best = splat(INT32_MIN);
  I position{};
  for_lanes(args.count, [&](auto lanes) {
    const I key = lanes.filled(search_key(lanes.load(input), args.smallest), splat(INT32_MIN));
    const I wins = args.last ? key >= best : key > best;
    best = wins ? key : best;
    position = wins ? lane_numbers() + static_cast<int32_t>(lanes.offset) : position;
  });
  const auto highest = [](I a, I b) { return a > b ? a : b; };
  return sign * fold(best == fold(best, highest) ? position * sign : splat(INT32_MIN), highest)[0];
}

TENON_KERNEL inline void arg_reduce(const ArgReduceArgs& shared) {
  const ArgReduceArgs args = shared;
  with_element(args.storage, [&]<class T>(T*) {
    if constexpr (!std::is_same_v<T, int8_t> && !std::is_same_v<T, int32_t>) {
      const T* input = as<T>(args.input);
      const bool packs = !kIsFloat<T> && args.count >= kLanes && args.count <= 0x8000;
      for (int64_t i = 0; i < args.repeats; ++i, input += args.count * args.length) {
        if (args.length > 1) {
          search_columns(args, input, args.output + i * args.length);
        } else if constexpr (kIsFloat<T>) {
          args.output[i] = search_row(args, input);
        } else {
          args.output[i] = packs ? search_codes(args, input) : search_row(args, input);
        }
      }
    }
  });
}

}  // namespace tenon::cpu::TENON_ISA
