#include <Python.h>

#include "steps.h"

namespace {

// Takes an address on the GPU, a count and a number.
template <int (*Step)(float*, int, float)>
PyObject* run(PyObject*, PyObject* arguments) {
  unsigned long long address = 0;
  int count = 0;
  float number = 0;
  if (!PyArg_ParseTuple(arguments, "Kif", &address, &count, &number)) return nullptr;
  if (const int code = Step(reinterpret_cast<float*>(address), count, number)) {
    return PyErr_Format(PyExc_RuntimeError, "HIP error %d", code);
  }
  return Py_BuildValue("");
}

PyObject* block_size(PyObject*, PyObject*) {
  return PyLong_FromLong(DECAY_BLOCK);
}

PyMethodDef methods[] = {{"decay_weights", run<decay_weights>, METH_VARARGS, nullptr},
                         {"clip_gradients", run<clip_gradients>, METH_VARARGS, nullptr},
                         {"block_size", block_size, METH_NOARGS, nullptr},
                         {}};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit__C() {
  return PyModuleDef_Init(&module);
}
