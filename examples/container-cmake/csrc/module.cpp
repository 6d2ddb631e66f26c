// The Python module rownorm._C.
#include <Python.h>
#include <zlib.h>

bool normalise_row(float* row, int count);

namespace {

// Works in place, and returns a checksum of the result, to compare runs by.
PyObject* normalise(PyObject* /*module*/, PyObject* floats) {
  Py_buffer row;
  if (PyObject_GetBuffer(floats, &row, PyBUF_WRITABLE) != 0) return nullptr;
  const bool worked = normalise_row(static_cast<float*>(row.buf), row.len / sizeof(float));
  const unsigned long checksum = crc32(0, static_cast<const Bytef*>(row.buf), row.len);
  PyBuffer_Release(&row);
  if (!worked) return PyErr_Format(PyExc_RuntimeError, "the kernel failed");
  return PyLong_FromUnsignedLong(checksum);
}

PyMethodDef methods[] = {{"normalise", normalise, METH_O, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit__C() {
  return PyModuleDef_Init(&definition);
}
