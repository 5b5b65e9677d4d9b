// For front ends that share a graph with another runtime, and must say what Tenon takes of it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

namespace tenon {

// A step's name -> why the runtime's backends cannot run it.
using Refusals = std::map<std::string, std::string>;

// Asks about the named steps of the recipe's default entry, and compiles nothing. Free dimensions
// among the shapes are given likely sizes.
//
// It stops at a step that breaks its operator's rules, and refuses that one. It also stops at one
// whose shapes depend on a run's data, and refuses it unless the runtime runs everything.
TENON_API Refusals find_refusals(const Runtime& runtime, Recipe recipe,
                                 const std::vector<Shape>& input_shapes);

// Whether the reference backend is among those chosen.
TENON_API bool runs_everything(const Runtime& runtime);

}  // namespace tenon
