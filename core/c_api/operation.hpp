// A TenonOperation as a call of the Builder.
#pragma once

#include <tenon/builder.hpp>
#include <tenon/tenon.h>

namespace tenon::c_api {

// Gives the node's outputs.
Values add_operation(Builder& builder, const TenonOperation& operation);

}  // namespace tenon::c_api
