// tenon info and backends
#include "frontends/cli/report.hpp"
#include "frontends/cli/setup.hpp"

namespace tenon::cli {

void info(const Options& options) { report(Model::load(options.model), options.json); }

void backends(const Options& options) { report(make_runtime(options).backends(), options.json); }

}  // namespace tenon::cli
