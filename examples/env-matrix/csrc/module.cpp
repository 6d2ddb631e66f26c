// The module swiglu._C. It is empty: importing it registers the operator.
#include <Python.h>

PyMODINIT_FUNC PyInit__C() {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
  return PyModuleDef_Init(&module);
}
