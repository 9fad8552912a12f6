_target_: hmer_pll.hmer.data.look_alikes.LookAlikes
partial_rate: ${partial_rate}
groups:  # of symbols that look alike in handwriting
  - 'x \times X'
  - '2 z'
  - 'c C'
  - '1 |'
  - '0 o'
  - '5 s S'
  - '9 g q'
  - '6 b'
  - 'p P'
  - 'v V'
  - 'y Y'
  - 'a \alpha'
  - '+ t'
  - 'B \beta'
