// The Python module saxpy._C: the one file that is compiled for each Python.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "saxpy.h"

namespace {

PyObject* call_saxpy(PyObject* /*module*/, PyObject* arguments) {
  float a = 0;
  Py_buffer x;
  Py_buffer y;
  if (PyArg_ParseTuple(arguments, "fy*w*", &a, &x, &y) == 0) return nullptr;
  const char* error = x.len != y.len ? "x and y differ in length"
                                     : saxpy(a, static_cast<const float*>(x.buf),
                                             static_cast<float*>(y.buf), y.len / sizeof(float));
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  if (error != nullptr) return PyErr_Format(PyExc_RuntimeError, "%s", error);
  Py_RETURN_NONE;
}

PyObject* call_has_gpu(PyObject* /*module*/, PyObject* /*arguments*/) {
  return PyBool_FromLong(has_gpu() ? 1 : 0);
}

PyMethodDef methods[] = {{"saxpy", call_saxpy, METH_VARARGS, nullptr},
                         {"has_gpu", call_has_gpu, METH_NOARGS, nullptr},
                         {}};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit__C() {
  return PyModuleDef_Init(&module);
}
