#include "frontends/cli/setup.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fmt/core.h>
#include <random>

#include <tenon/config_file.hpp>

#include "frontends/cli/evaluate.hpp"
#include "frontends/cli/npy.hpp"
#include "frontends/cli/picture.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

std::string names_of(const std::vector<TensorInfo>& inputs) {
  std::string names;
  for (const TensorInfo& input : inputs) names += (names.empty() ? "'" : ", '") + input.name + "'";
  return names.empty() ? "none" : names;
}

// Gives each [NAME=]VALUE to its input. Those without a name fill the other inputs in order. Both
// names and files may hold '='.
std::map<size_t, std::string> assign(const char* option, const std::vector<std::string>& arguments,
                                     const std::vector<TensorInfo>& inputs) {
  std::map<size_t, std::string> values;
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const TensorInfo* named = nullptr;
    for (const TensorInfo& input : inputs) {
      const bool is_longer = named == nullptr || input.name.size() > named->name.size();
      if (is_longer && argument.starts_with(input.name + "=")) named = &input;
    }
    if (named != nullptr) {
      if (!values.emplace(named - inputs.data(), argument.substr(named->name.size() + 1)).second) {
        throw UsageError(fmt::format("{} is given twice for '{}'", option, named->name));
      }
    } else if (const size_t equals = argument.find('=');
               equals != std::string::npos && !std::filesystem::exists(argument)) {
      throw Error(fmt::format("there is no input named '{}'; the model's inputs are {}",
                              argument.substr(0, equals), names_of(inputs)));
    } else {
      unnamed.push_back(argument);
    }
  }
  size_t next = 0;
  for (const std::string& value : unnamed) {
    while (values.contains(next)) ++next;
    if (next == inputs.size()) {
      throw Error(fmt::format("there is no input left for {} {}; the model's inputs are {}", option,
                              value, names_of(inputs)));
    }
    values[next] = value;
  }
  return values;
}

Shape parse_shape(const std::string& text) {
  Shape shape;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    const bool is_separated =
        shape.empty() || std::string_view("xX,").find(*at++) != std::string::npos;
    const auto parsed = std::from_chars(at, end, shape.emplace_back());
    if (!is_separated || parsed.ec != std::errc{} || shape.back() < 0) {
      throw UsageError(fmt::format("--shape takes sizes such as 1x3x224x224, not '{}'", text));
    }
    at = parsed.ptr;
  }
  return shape;
}

Normalization normalization_of(const Options& options) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  const auto is_positive = [](float value) { return std::isfinite(value) && value > 0; };
  if (!std::ranges::all_of(options.mean, is_finite)) throw UsageError("--mean must be finite");
  if (!std::ranges::all_of(options.deviation, is_positive)) {
    throw UsageError("--std must be positive");
  }
  if (!options.deviation.empty() && std::ranges::max(options.deviation) < 1) {
    tell("note: --mean and --std apply to pixels of 0 to 255, so 0.5 of full scale is 127.5");
  }
  return {options.mean, options.deviation};
}

Tensor make_up(const Encoding& encoding, const Shape& shape) {
  const bool is_real = is_float(encoding.type) || encoding.quantization;
  const bool is_bytes = is_integer(encoding.type) && bit_width(encoding.type) == 8;
  const Tensor noise(TENON_UINT8, shape);
  std::minstd_rand random;
  for (uint8_t& value : noise.values<uint8_t>()) value = is_real || is_bytes ? random() >> 8 : 0;
  if (is_bytes) return convert(noise, TENON_UINT8, encoding.type);
  return convert(noise, {TENON_UINT8, 1.0F / 256, 0}, encoding);
}

}  // namespace

Config make_config(const Options& options) {
  Config config{.backends = options.backends,
                .plugins = {options.plugins.begin(), options.plugins.end()}};
  for (const std::string& option : options.backend_options) {
    const size_t dot = option.find('.');
    const size_t equals = option.find('=');
    if (equals == std::string::npos || dot == 0 || dot >= equals || dot + 1 == equals) {
      throw UsageError(fmt::format("--option takes BACKEND.KEY=VALUE, not '{}'", option));
    }
    config.options[option.substr(0, dot)][option.substr(dot + 1, equals - dot - 1)] =
        option.substr(equals + 1);
  }
  if (!options.config.empty()) config = load_config(options.config, config);
  config.threads = options.threads.value_or(config.threads);
  return config;
}

Runtime make_runtime(const Options& options) { return Runtime(make_config(options)); }

Session make_session(const Runtime& runtime, const Options& options) {
  return {runtime, Model::load(options.model), {.outputs = options.outputs}};
}

Inputs::Inputs(const Session& session, const Options& options)
    : infos_(session.inputs(options.signature)) {
  const auto shapes = assign("--shape", options.shapes, infos_);
  for (const auto& [input, text] : shapes) {
    infos_[input].shape = parse_shape(text);
    infos_[input].has_rank = true;
  }
  for (const auto& [input, path] : assign("--input", options.inputs, infos_)) {
    read(input, path, options);
    const Shape& found = files_[input].shape();
    if (shapes.contains(input) && found != infos_[input].shape) {
      throw Error(fmt::format("'{}' has shape {}, but --shape says {}", path, to_string(found),
                              to_string(infos_[input].shape)));
    }
  }
  if (!has_picture_ && !(options.mean.empty() && options.deviation.empty())) {
    throw UsageError("--mean and --std apply to pictures, and no --input is one");
  }
}

void Inputs::read(size_t input, const std::string& path, const Options& options) {
  const std::string bytes = read_file(path);
  try {
    if (is_npy(bytes)) {
      files_[input] = parse_npy(bytes);
    } else if (is_picture(bytes)) {
      files_[input] = parse_picture(bytes, infos_[input], normalization_of(options));
      has_picture_ = true;
    } else {
      throw Error("it is not a .npy, PNG, JPEG or BMP file");
    }
  } catch (const Error& error) {
    throw Error(fmt::format("cannot use '{}': {}", path, error.what()));
  }
}

std::vector<Tensor> Inputs::given() const {
  for (size_t i = 0; i < infos_.size(); ++i) {
    if (files_.contains(i)) continue;
    throw Error(fmt::format("input '{}' needs an --input; it is {} {}", infos_[i].name,
                            type_name(infos_[i].encoding.type), to_string(infos_[i].shape)));
  }
  return given_or_made_up();
}

std::vector<Tensor> Inputs::given_or_made_up() const {
  std::vector<Tensor> tensors;
  for (const Shape& shape : shapes()) {
    const size_t i = tensors.size();
    tensors.push_back(files_.contains(i) ? files_.at(i) : make_up(infos_[i].encoding, shape));
  }
  return tensors;
}

std::vector<Shape> Inputs::shapes() const {
  std::vector<Shape> shapes;
  for (const TensorInfo& info : infos_) {
    if (const auto file = files_.find(shapes.size()); file != files_.end()) {
      shapes.push_back(file->second.shape());
      continue;
    }
    Shape& shape = shapes.emplace_back(info.shape);
    std::ranges::replace(shape, kFreeDimension, 1);
    if (shape != info.shape || !info.has_rank) {
      tell(fmt::format("note: taking input '{}' as {}; --shape sets its free dimensions", info.name,
                       to_string(shape)));
    }
  }
  return shapes;
}

}  // namespace tenon::cli
