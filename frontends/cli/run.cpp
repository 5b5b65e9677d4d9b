// tenon run
#include <algorithm>
#include <cmath>
#include <fmt/core.h>
#include <numeric>
#include <set>

#include "frontends/cli/evaluate.hpp"
#include "frontends/cli/labels.hpp"
#include "frontends/cli/npy.hpp"
#include "frontends/cli/setup.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

// Turns tensors' names, which may be any text, into distinct plain names of files.
class FileNames {
 public:
  std::string next(const std::string& tensor) {
    constexpr size_t kLongest = 200;
    std::string stem = tensor.empty() ? "output" : tensor.substr(0, kLongest);
    for (char& c : stem) {
      const bool is_inner_punctuation = (c == '.' || c == '-') && &c != stem.data();
      if (std::isalnum(static_cast<unsigned char>(c)) == 0 && !is_inner_punctuation) c = '_';
    }
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++repeats_[stem] + 1);
    return name + ".npy";
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

// Whether an output could be one score for each of several classes.
bool holds_scores(const Tensor& output, const Encoding& encoding) {
  const auto is_long = [](int64_t size) { return size != 1; };
  return (is_float(encoding.type) || encoding.quantization) && output.bytes() > 0 &&
         std::ranges::count_if(output.shape(), is_long) == 1;
}

void print_top_classes(std::span<const double> scores, std::span<const std::string> labels,
                       size_t top) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::pair(std::isnan(scores[i]) ? HUGE_VAL : -scores[i], i);
  });
  Table table("rrl");
  for (const size_t i : std::span(order).first(std::min(top, order.size()))) {
    table.add(
        {fmt::format("{:.4f}", scores[i]), std::to_string(i), labels.empty() ? "" : labels[i]});
  }
  table.print("  ");
}

void print_first_values(std::span<const double> values) {
  constexpr size_t kShown = 8;
  std::string line;
  for (const double value : values.first(std::min(kShown, values.size()))) {
    line += fmt::format(" {:.7g}", value);
  }
  if (!values.empty()) fmt::print(" {}{}\n", line, values.size() > kShown ? " ..." : "");
}

}  // namespace

void run(const Options& options) {
  const Session session = make_session(make_runtime(options), options);
  const Inputs inputs(session, options);
  const std::vector<Tensor> tensors = inputs.given();
  const bool has_labels = !options.labels.empty();
  const auto labels = has_labels ? read_labels(options.labels) : std::vector<std::string>{};
  const std::filesystem::path folder = options.output_dir;
  if (!folder.empty()) std::filesystem::create_directories(folder);

  const auto outputs = session.run({tensors.begin(), tensors.end()}, options.signature);
  FileNames file_names;
  bool used_labels = false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    const TensorInfo& info = session.outputs(options.signature)[i];
    std::string heading =
        fmt::format("{}: {} {}", info.name, type_name(output.type()), to_string(output.shape()));
    if (!folder.empty()) {
      const std::filesystem::path path = folder / file_names.next(info.name);
      write_npy(path, output);
      heading += " -> " + path.string();
    }
    fmt::print("{}\n", printable(heading));

    const Encoding encoding = info.encoding.quantization ? info.encoding : output.type();
    const Tensor reals = convert(output, encoding, TENON_FLOAT64);
    if ((inputs.has_picture() || has_labels) && holds_scores(output, encoding)) {
      const auto names = labels_for(labels, reals.values<double>().size());
      used_labels = used_labels || !names.empty();
      print_top_classes(reals.values<double>(), names, options.top);
    } else {
      print_first_values(reals.values<double>());
    }
  }
  if (has_labels && !used_labels) {
    throw Error(fmt::format("'{}' has {} labels, but no output has that many scores",
                            options.labels, labels.size()));
  }
}

}  // namespace tenon::cli
