// The input and output transforms of Winograd's method, on the first n of the points infinity, 0,
// 1, -1, 2, -2, 1/2 and -1/2. Along one axis they give m outputs of n + 1 - m taps.
// stages/winograd_weights.cpp holds the matching transform of the weights.
//
// Codes take the same transforms in integers. Their weights are scaled to be whole, and the scale
// is divided out at the end. Sums may wrap on the way: only the result has to fit.
#pragma once

#include "plugins/cpu_common/kernels/epilogue.hpp"

namespace tenon::cpu::TENON_ISA {

// a * factor + b, for floats and for integers that wrap.
template <class Vector>
Vector scaled_add(Vector a, float factor, Vector b) {
  if constexpr (std::is_same_v<Vector, F>) {
    return fma(a, splat(factor), b);
  } else {
    const auto magnitude = static_cast<int16_t>(factor < 0 ? -factor : factor);
    return factor < 0 ? b - a * magnitude : b + a * magnitude;
  }
}

template <int kN, class Vector>
void transform_input(const Vector (&d)[kN], Vector (&v)[kN]) {
  const auto pair = [&](int index, Vector even, Vector odd, float factor) {
    v[index] = factor == 1 ? even + odd : scaled_add(odd, factor, even);
    v[index + 1] = factor == 1 ? even - odd : scaled_add(odd, -factor, even);
  };
  if constexpr (kN == 4) {
    v[0] = d[0] - d[2];
    pair(1, d[2], d[1], 1);
    v[3] = d[3] - d[1];
  } else if constexpr (kN == 6) {
    const Vector even = d[4] - d[2];
    const Vector odd = d[3] - d[1];
    v[0] = scaled_add(d[0] - d[2], 4, even);
    pair(1, scaled_add(d[2], -4, d[4]), scaled_add(d[1], -4, d[3]), 1);
    pair(3, even, odd, 2);
    v[5] = scaled_add(odd, -4, d[5] - d[3]);
  } else {
    const auto blend = [&](int first, float a, float b) {
      return scaled_add(d[first], a, scaled_add(d[first + 2], b, d[first + 4]));
    };
    v[0] = scaled_add(d[4] - d[2], 5.25F, d[0] - d[6]);
    pair(1, blend(2, 1, -4.25F), blend(1, 1, -4.25F), 1);
    pair(3, blend(2, 0.25F, -1.25F), blend(1, 0.25F, -1.25F), 2);
    pair(5, blend(2, 4, -5), blend(1, 4, -5), 0.5F);
    v[7] = scaled_add(d[3] - d[5], 5.25F, d[7] - d[1]);
  }
}

template <int kN, int kM, class Vector>
void transform_output(const Vector (&m)[kN], Vector (&y)[kM]) {
  // Whole weights for m = 4 fit 16 bits only if their last row is left at a quarter.
  constexpr bool kQuartered = kM == 4 && !std::is_same_v<Vector, F>;
  repeat<kM>([&](int i) {
    const auto pair = [&](int index) {
      return i % 2 == 0 ? m[index] + m[index + 1] : m[index] - m[index + 1];
    };
    const auto power = static_cast<float>(1 << i);
    y[i] = pair(1);
    if constexpr (kN >= 6) y[i] = i == 0 ? y[i] + pair(3) : scaled_add(pair(3), power, y[i]);
    if constexpr (kN >= 8) y[i] = i == 0 ? y[i] + pair(5) : scaled_add(pair(5), 1 / power, y[i]);
  });
  y[0] += m[0];
  y[kM - 1] = kQuartered ? scaled_add(m[kN - 1], 4, y[kM - 1]) : y[kM - 1] + m[kN - 1];
}

// Floats need at least a vector of channels. Codes write whole vectors of int16.
template <class In, int kN, int kM>
TENON_KERNEL void winograd_input(const WinogradInputArgs& shared) {
  using Vector = std::conditional_t<kIsFloat<In>, F, W>;

  constexpr int kElementBytes = kIsFloat<In> ? 4 : 2;
  constexpr int kWidth = kVectorBytes / kElementBytes;
  const WinogradInputArgs args = shared;
  const int channels = args.channels < kWidth ? kWidth : args.channels;
  for (int tile = 0; tile < args.tiles; ++tile) {
    for_blocks<kWidth>(channels, [&](int channel) {
      Vector rows[kN][kN];
      const Pointer* inputs = args.inputs + tile * kM;
#pragma GCC unroll 1
      for (int y = 0; y < kN; ++y, inputs += args.stride) {
        Vector row[kN];
        repeat<kN>([&](int x) {
          if constexpr (sizeof(In) == 1) {
            row[x] = load_words(as<In>(inputs[x]) + channel);
          } else {
            row[x] = held(read<Vector>(as<In>(inputs[x]) + channel));
          }
        });
        transform_input(row, rows[y]);
      }
      Pointer to = args.data + tile * args.tile_stride + channel * kElementBytes;
#pragma GCC unroll 1
      for (int x = 0; x < kN; ++x) {
        Vector column[kN];
        Vector transformed[kN];
        repeat<kN>([&](int y) { column[y] = held(rows[y][x]); });
        transform_input(column, transformed);
        repeat<kN>([&](int y) {
          write(to, transformed[y]);
          to += args.position_stride;
        });
      }
    });
  }
}

// Position x * n + y holds row y and column x, as winograd_input leaves them.
template <class In, int kN, int kM>
TENON_KERNEL void winograd_output(const WinogradOutputArgs& shared) {
  using Vector = std::conditional_t<kIsFloat<In>, F, U>;

  const WinogradOutputArgs args = shared;
  for (int index = 0; index < args.tiles; ++index) {
    for (int j = 0; j < args.panel.vectors; ++j) {
      const int channel = smaller(args.panel.first + j * kLanes, args.panel.last);
      const std::byte* from = args.data + (index * args.panel.vectors + j) * size_t{kVectorBytes};
      Vector columns[kN][kM];
#pragma GCC unroll 1
      for (int x = 0; x < kN; ++x) {
        Vector column[kN];
        repeat<kN>([&](int y) {
          column[y] = held(read<Vector>(from));
          from += args.position_stride;
        });
        transform_output(column, columns[x]);
      }
      const auto bias = read<Vector>(args.bias + channel * 4);
#pragma GCC unroll 1
      for (int y = 0; y < kM; ++y) {
        Vector row[kN];
        Vector sums[kM];
        repeat<kN>([&](int x) { row[x] = columns[x][y]; });
        transform_output(row, sums);
        Tile<kM, 1, false> tile(args.sink, y * args.row_stride + index * kM,
                                {channel, channel, 1, 0});
        tile.each([&](F& x, int i, int) {
          if constexpr (kIsFloat<In>) {
            x = sums[i] + bias;
          } else {
            // The sums are 4 or 576 = 9 * 64 times the result; 9 has an inverse modulo 2^32.
            constexpr uint32_t kNinth = 0x38E38E39;
            const I result = kM == 2 ? I(sums[i]) >> 2 : I(sums[i] * kNinth) >> 6;
            x = F(U(result) + bias);
          }
        });
        if constexpr (!kIsFloat<In>) tile.scale_sums(args.scaling);
        tile.template finish<In>();
      }
    }
  }
}

inline constexpr int kColumnPoints = 8;

TENON_KERNEL inline void column_input(const WinogradInputArgs& shared) {
  const WinogradInputArgs args = shared;
  for (int tile = 0; tile < args.tiles; ++tile) {
    for_blocks<kLanes>(args.channels, [&](int channel) {
      F column[kColumnPoints];
      F transformed[kColumnPoints];
      repeat<kColumnPoints>([&](int y) {
        column[y] = load(as<float>(args.inputs[y * args.stride + tile]) + channel);
      });
      transform_input(column, transformed);
      const Pointer to = args.data + tile * args.tile_stride + channel * sizeof(float);
      repeat<kColumnPoints>([&](int y) { write(to + y * args.position_stride, transformed[y]); });
    });
  }
}

// Tile t's row y is the sink's pixel t * kM + y.
template <int kM>
TENON_KERNEL void column_output(const WinogradOutputArgs& shared) {
  const WinogradOutputArgs args = shared;
  for (int index = 0; index < args.tiles; ++index) {
    for (int j = 0; j < args.panel.vectors; ++j) {
      const int channel = smaller(args.panel.first + j * kLanes, args.panel.last);
      const std::byte* from = args.data + (index * args.panel.vectors + j) * size_t{kVectorBytes};
      F column[kColumnPoints];
      F sums[kM];
      repeat<kColumnPoints>([&](int y) { column[y] = read<F>(from + y * args.position_stride); });
      transform_output(column, sums);
      Tile<kM, 1, false> tile(args.sink, index * kM, {channel, channel, 1, 0});
      tile.each([&](F& x, int i, int) { x = sums[i] + load(as<float>(args.bias) + channel); });
      tile.template finish<float>();
    }
  }
}

template <class In>
void add_winograd_kernels(TypedKernels& kernels) {
  const auto add = [&]<int kN, int... kM>(std::integer_sequence<int, kN, kM...>) {
    ((kernels.winograd[kN][kM] = {winograd_input<In, kN, kM>, winograd_output<In, kN, kM>}), ...);
  };
  add(std::integer_sequence<int, 4, 2>{});
  add(std::integer_sequence<int, 6, 4>{});
  if constexpr (kIsFloat<In>) {
    add(std::integer_sequence<int, 8, 4, 5, 6>{});
    kernels.column_winograd[2] = {column_input, column_output<2>};
    kernels.column_winograd[4] = {column_input, column_output<4>};
    kernels.column_winograd[6] = {column_input, column_output<6>};
  }
}

}  // namespace tenon::cpu::TENON_ISA
