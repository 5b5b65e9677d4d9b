// tenon info, plan and backends
#include "frontends/cli/report.hpp"
#include "frontends/cli/setup.hpp"

namespace tenon::cli {

void info(const Options& options) { report(Model::load(options.model), options.json); }

void plan(const Options& options) {
  const Session session = make_session(make_runtime(options), options);
  report(session.prepare(Inputs(session, options).shapes(), options.signature), options.json);
}

void backends(const Options& options) { report(make_runtime(options).backends(), options.json); }

}  // namespace tenon::cli
