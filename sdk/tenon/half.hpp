// The compiler's type for TENON_FLOAT16 elements.
#pragma once

namespace tenon {

#ifdef __aarch64__
using Half = __fp16;  // GCC 12 has no _Float16 in C++ here
#else
using Half = _Float16;
#endif

}  // namespace tenon
