// Checks a Window against the map that it slides over, and resolves its padding.
#pragma once

#include "core/graph/graph.hpp"

namespace tenon::graph {

struct PlacedWindow {
  TenonWindow window;
  Shape output;  // [N, S'..., x's channels]
};

// `size` stands in for the window's own. Every position along a padded axis fits in int32.
PlacedWindow place_window(const GraphTensor& x, const Window& window, const Shape& size);
// As CONV_TRANSPOSE and UNPOOL size their outputs.
PlacedWindow place_transposed_window(const GraphTensor& x, const Window& window, const Shape& size);

// Of a channels-last map, or an Error.
int spatial_rank(const GraphTensor& x);

// The Window that places itself as `window`.
Window explicit_window(const TenonWindow& window, int spatial_rank);

}  // namespace tenon::graph
