channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.13
  - numpy
  - pip
  - pip: [keras==3.16.0, tensorflow-cpu==2.22.1, onnx==1.24.0, onnxruntime==1.32.0]
