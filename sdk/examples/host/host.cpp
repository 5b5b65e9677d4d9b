// host MODEL [CONFIG.toml]
//
// Runs a model that has one float32 input and one float32 output, in this program's own memory. It
// prints each node's backend to standard error, and the result to standard output.
#include <algorithm>
#include <iostream>

#include <tenon/config_file.hpp>
#include <tenon/tenon.hpp>

namespace {

void run(const char* model_path, const char* config_path) {
  tenon::Config config = config_path != nullptr ? tenon::load_config(config_path) : tenon::Config();
  config.log = [](TenonLogLevel, std::string_view text) { std::cerr << "log: " << text << '\n'; };
  const tenon::Session session(tenon::Runtime(config), tenon::Model::load(model_path));

  tenon::Shape shape = session.inputs().at(0).shape;
  std::ranges::replace(shape, tenon::kFreeDimension, 1);
  const tenon::Plan plan = session.prepare({shape});
  for (const tenon::PlannedNode& node : plan.nodes)
    std::cerr << node.op << " on " << node.backend << '\n';

  std::vector<float> input(tenon::element_count(shape));
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i % 7) / 7;
  const tenon::TensorView view{TENON_FLOAT32, shape, input.data()};

  const tenon::Shape& output_shape = plan.outputs.at(0).shape;
  std::vector<float> output(tenon::element_count(output_shape));
  const tenon::Tensor bound(TENON_FLOAT32, output_shape, {output.data(), [](void*) {}});
  session.run_into({&view, 1}, {&bound, 1});
  for (const float value : output) std::cout << value << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: host MODEL [CONFIG.toml]\n";
    return 2;
  }
  try {
    run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
