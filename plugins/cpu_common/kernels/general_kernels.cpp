// Lists the kernels that serve every storage.
#include "plugins/cpu_common/kernels/copy.hpp"
#include "plugins/cpu_common/kernels/positions.hpp"
#include "plugins/cpu_common/kernels/recurrent.hpp"
#include "plugins/cpu_common/kernels/reduce.hpp"
#include "plugins/cpu_common/kernels/rows.hpp"
#include "plugins/cpu_common/kernels/stream.hpp"

namespace tenon::cpu::TENON_ISA {

void add_general_kernels(KernelSet& set) {
  set.lanes = kLanes;
  set.sequence = sequence;
  set.stream = stream;
  set.reduce = reduce;
  set.arg_reduce = arg_reduce;
  set.softmax = softmax;
  set.normalize = normalize;

  set.arg_max_pool = arg_max_pool;
  set.unpool = unpool;
  set.copy = copy;
  set.lstm_cell = lstm_cell;
  set.gru_cell = gru_cell;
}

}  // namespace tenon::cpu::TENON_ISA
