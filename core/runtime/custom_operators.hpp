// Operators that the host or a plugin brings: their shape rules, and the backend that runs the
// host's.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/backend.hpp"

namespace tenon {

inline constexpr const char* kHostBackend = "host";

// Throws Error if one lacks a shape rule, or two share a name.
void check_custom_operators(std::span<const CustomOperator> operators);

bool needs_host_backend(const Config& config);
// The TenonPluginEntry of kHostBackend.
const TenonPlugin* host_plugin(uint32_t host_abi_version);

std::vector<std::string> custom_operator_names(const Config& config, Backends backends);
// A graph::ShapeRule: the host's for that name, or else the first backend's.
std::vector<TensorInfo> find_custom_shapes(const Config& config, Backends backends,
                                           const graph::Graph& node);
// Throws one Error that lists all of `needed` that are not `known`.
void require_custom_operators(const std::set<std::string>& needed,
                              std::span<const std::string> known);

}  // namespace tenon
