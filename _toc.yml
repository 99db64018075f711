format: jb-book
root: book/index
chapters:
  - file: book/01-cpu-baseline
  - file: book/02-naive-kernel
  - file: book/03-shared-memory
  - file: book/04-unroll-gemm
  - file: book/05-parameter-sweep
  - file: book/06-memory-bandwidth
  - file: book/07-register-tiling
  - file: book/08-debugging
  - file: book/09-tensor-cores
  - file: book/10-fusion-streams
  - file: book/11-channel-reduction
  - file: book/12-dense-inference
  - file: book/13-input-pipeline
  - file: book/14-rnn-scaling
  - file: book/summary
