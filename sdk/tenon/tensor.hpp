// Errors, shapes and tensors: the vocabulary of the C++ SDK.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <tenon/types.hpp>

#define TENON_API __attribute__((visibility("default")))
#define TENON_INTERNAL __attribute__((visibility("hidden")))

namespace tenon {

// Every failure of the SDK. The text names the cause.
class TENON_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Shape = std::vector<int64_t>;

// Throws if a size is negative or the count overflows.
TENON_API int64_t element_count(std::span<const int64_t> shape);

// "[1, 3, 224, 224]", with "?" for a free dimension.
TENON_API std::string to_string(std::span<const int64_t> shape);

// real = (code - zero_point) * scale, laid out as TenonQuantization describes.
struct Quantization {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  int32_t axis = 0;
  int64_t block_size = 0;

  bool operator==(const Quantization&) const = default;
};

// What an element's bits mean.
struct TENON_API Encoding {
  Type type = TENON_FLOAT32;
  std::shared_ptr<const Quantization> quantization;  // null if plain

  Encoding() = default;
  Encoding(Type plain) : type(plain) {}  // NOLINT(google-explicit-constructor)
  // These throw on a scale that is not positive and finite, or a zero point outside the type.
  Encoding(Type codes, float scale, int32_t zero_point);
  Encoding(Type codes, Quantization parameters);

  bool operator==(const Encoding& other) const;
};

// An opened backend with memory of its own; see Runtime::allocate().
class Device;

// Someone else's dense, row-major elements, aligned for their type.
struct TensorView {
  Type type = TENON_FLOAT32;
  std::span<const int64_t> shape;
  const void* data = nullptr;
  const Device* device = nullptr;  // if not null, `data` is that backend's handle
};

// Dense, row-major elements. Copies share them.
class TENON_API Tensor {
 public:
  Tensor() = default;
  // Uninitialised.
  Tensor(Type type, Shape shape);
  // On memory that `data` owns or, with an empty deleter, borrows.
  Tensor(Type type, Shape shape, std::shared_ptr<void> data, const Device* device = nullptr);
  // In the host's memory, wherever `view` is.
  static Tensor copy_of(const TensorView& view);

  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  size_t bytes() const { return byte_count(type_, element_count(shape_)); }
  void* data() const { return data_.get(); }
  // Null in the host's memory. Otherwise data() is the backend's handle.
  const Device* device() const { return device_; }
  // Copies in elements of the same type and shape. Either side may be on a device.
  void assign(const TensorView& from) const;
  // Throws unless T is the element type and the tensor is in the host's memory.
  template <class T>
  std::span<T> values() const {
    expect(kTypeOf<T>);
    return {static_cast<T*>(data()), static_cast<size_t>(element_count(shape_))};
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator TensorView() const { return {type_, shape_, data(), device_}; }

 private:
  void expect(Type type) const;

  Type type_ = TENON_FLOAT32;
  Shape shape_;
  std::shared_ptr<void> data_;
  const Device* device_ = nullptr;
};

inline constexpr int64_t kFreeDimension = -1;

// An input or output as its model declares it.
struct TensorInfo {
  std::string name;
  Encoding encoding;
  Shape shape;                               // may hold kFreeDimension
  std::vector<std::string> dimension_names;  // empty, or one per axis with "" for the unnamed
  bool has_rank = true;                      // if not, `shape` is empty and any shape fits
};

}  // namespace tenon
