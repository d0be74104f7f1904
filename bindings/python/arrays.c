/* An array is taken by the quickest way that it offers: DLPack's table of C functions (PyTorch), CuPy's
 * attributes, the buffer protocol (NumPy), or __dlpack__ (JAX). */
#include "binding.h"

/* DLPack 1.3's DLPackExchangeAPI, which older headers lack. Its functions return 0, or raise. */
typedef struct py_exchange {
    uint32_t major, minor;
    void *older, *allocate, *export_managed, *import_managed;
    int (*view)(void *object, DLTensor *out_tensor);
    int (*current_stream)(DLDeviceType type, int32_t index, void **out_stream);
} py_exchange;

static PyObject *dlpack_name;
static PyObject *exchanges; /* type -> (the address of its table or 0, whatever keeps that alive) */

bool coload_py_prepare_arrays(void) {
    return (dlpack_name = PyUnicode_InternFromString("__dlpack__")) && (exchanges = PyDict_New()) &&
           coload_py_prepare_cupy();
}

static const py_exchange *find_exchange(PyObject *type) {
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const py_exchange *exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    PyErr_Clear();
    if (!exchange || exchange->major != 1 || !exchange->view)
        exchange = NULL;
    PyObject *entry =
        Py_BuildValue("NN", PyLong_FromVoidPtr((void *)exchange), capsule ? capsule : Py_NewRef(Py_None));
    if (!entry || PyDict_SetItem(exchanges, type, entry) < 0)
        exchange = NULL;
    PyErr_Clear();
    Py_XDECREF(entry);
    return exchange;
}

/* A launch's arrays are mostly of one type. The GIL guards these variables. */
static const py_exchange *exchange_of(PyObject *object) {
    static PyObject *latest_type;
    static const py_exchange *latest;
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (type == latest_type)
        return latest;
    PyObject *entry = PyDict_GetItem(exchanges, type);
    if (!entry)
        return find_exchange(type);
    latest_type = type;
    return latest = PyLong_AsVoidPtr(PyTuple_GetItem(entry, 0));
}

bool coload_py_is_array(PyObject *object) {
    if (PyLong_Check(object) || PyFloat_Check(object))
        return false;
    if (exchange_of(object) || coload_py_is_cupy(object) || PyObject_HasAttr(object, dlpack_name))
        return true;
    /* NumPy's and ctypes's scalars have buffers too, without a dimension. */
    Py_buffer view = {0};
    bool has_items = PyObject_CheckBuffer(object) && PyObject_GetBuffer(object, &view, PyBUF_FULL_RO) == 0 &&
                     view.ndim > 0;
    PyErr_Clear();
    PyBuffer_Release(&view);
    return has_items;
}

/* ---- What the parameter's type says ---- */

static bool points_to(const char *type_name, const char *item) {
    size_t length = strlen(item);
    return strncmp(type_name, item, length) == 0 &&
           (strcmp(type_name + length, "*") == 0 || strcmp(type_name + length, " const*") == 0);
}

static bool check_items(const py_argument *argument, size_t item_size, bool is_float) {
    static const struct {
        const char *name;
        size_t size;
        bool is_float;
    } types[] = {
        {"float", 4, true},          {"double", 8, true},        {"__half", 2, true},
        {"__nv_bfloat16", 2, true},  {"short", 2, false},        {"unsigned short", 2, false},
        {"int", 4, false},           {"unsigned int", 4, false}, {"long", 8, false},
        {"unsigned long", 8, false}, {"long long", 8, false},    {"unsigned long long", 8, false},
    };
    const char *type_name = argument->kernel->params[argument->index].type_name;
    if (!*type_name)
        return true;
    if (argument->is_read_only && strchr(type_name, '*') && !strstr(type_name, "const*"))
        return coload_py_refuse(argument, PyExc_ValueError, "the array is read-only");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (*type_name == *types[i].name && points_to(type_name, types[i].name) &&
            (types[i].size != item_size || types[i].is_float != is_float))
            return coload_py_refuse(argument, PyExc_TypeError, "the array holds %s of %zu bytes; convert it",
                                    is_float ? "floats" : "integers", item_size);
    return true;
}

static bool refuse_layout(const py_argument *argument) {
    return coload_py_refuse(argument, PyExc_ValueError,
                            "the array is not contiguous in C order; pass a contiguous copy");
}

/* ---- The ways ---- */

static bool take_view(py_argument *argument) {
    const Py_buffer *view = &argument->view;
    const char *format = view->format ? view->format : "B";
    argument->data = view->buf;
    argument->size = (size_t)view->len;
    argument->is_on_host = true;
    argument->is_read_only = view->readonly;
    if (!PyBuffer_IsContiguous(view, 'C'))
        return refuse_layout(argument);
    if (*format == '>' || *format == '!' || strcmp(format, "O") == 0)
        return coload_py_refuse(argument, PyExc_TypeError,
                                "a kernel cannot read items of the format '%s'; convert the array", format);
    return check_items(argument, (size_t)view->itemsize, strpbrk(format, "efd"));
}

static bool take_tensor(py_argument *argument, const DLTensor *tensor, DLDevice place) {
    DLDevice own = tensor->device;
    argument->is_on_host = own.device_type == kDLCPU || own.device_type == kDLCUDAHost;
    bool is_managed = own.device_type == kDLCUDAManaged && place.device_type == kDLCUDA;
    if (!argument->is_on_host && !is_managed &&
        (own.device_type != place.device_type || own.device_id != place.device_id))
        return coload_py_refuse(argument, PyExc_ValueError,
                                "the array is on %s:%d, which is not the module's device",
                                own.device_type == kDLCUDA   ? "cuda"
                                : own.device_type == kDLROCM ? "hip"
                                                             : "another device",
                                own.device_id);
    int64_t count = 1;
    bool is_contiguous = true;
    for (int axis = tensor->ndim; axis-- > 0;) {
        is_contiguous =
            is_contiguous && (!tensor->strides || tensor->shape[axis] == 1 || tensor->strides[axis] == count);
        count *= tensor->shape[axis];
    }
    size_t item_size = (size_t)tensor->dtype.bits * tensor->dtype.lanes / 8;
    argument->data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    argument->size = (size_t)count * item_size;
    if (count && !is_contiguous)
        return refuse_layout(argument);
    return check_items(argument, item_size,
                       tensor->dtype.code == kDLFloat || tensor->dtype.code == kDLBfloat);
}

/* The producer makes the stream wait for its own work. The protocol calls CUDA's null stream 1. */
static PyObject *export_capsule(PyObject *array, DLDevice place, py_stream stream) {
    PyObject *method = PyObject_GetAttr(array, dlpack_name), *none = PyTuple_New(0), *keywords = NULL;
    if (place.device_type != kDLCPU)
        keywords = Py_BuildValue("{sK}", "stream",
                                 stream.native ? (unsigned long long)(uintptr_t)stream.native
                                               : place.device_type == kDLCUDA);
    PyObject *capsule = method && none && !PyErr_Occurred() ? PyObject_Call(method, none, keywords) : NULL;
    if (!capsule && method && keywords) { /* An array on the host takes no stream. */
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_XDECREF(method);
    Py_XDECREF(none);
    Py_XDECREF(keywords);
    return capsule;
}

/* The CUDA Array Interface names the producer's current stream, where 1 is the null stream. */
static bool choose_announced_stream(PyObject *array, py_stream *stream) {
    PyObject *interface = PyObject_GetAttrString(array, "__cuda_array_interface__");
    PyObject *handle =
        interface && PyDict_Check(interface) ? PyDict_GetItemString(interface, "stream") : NULL;
    PyErr_Clear();
    if (handle && PyLong_Check(handle))
        *stream = (py_stream){true, PyLong_AsVoidPtr(handle)};
    if ((uintptr_t)stream->native == 1)
        stream->native = NULL;
    Py_XDECREF(interface);
    return !PyErr_Occurred();
}

bool coload_py_take_array(py_argument *argument, DLDevice place, py_stream *stream) {
    bool may_choose = !stream->is_chosen && place.device_type != kDLCPU;
    const py_exchange *exchange = exchange_of(argument->object);
    DLTensor tensor;
    if (exchange) {
        if (exchange->view(argument->object, &tensor) != 0 || !take_tensor(argument, &tensor, place))
            return false;
        if (!may_choose || argument->is_on_host)
            return true;
        stream->is_chosen = true;
        return exchange->current_stream(place.device_type, place.device_id, &stream->native) == 0;
    }
    int64_t count;
    if (coload_py_is_cupy(argument->object) &&
        coload_py_view_cupy(argument->object, place, stream, &tensor, &count))
        return take_tensor(argument, &tensor, place);
    if (PyObject_CheckBuffer(argument->object) &&
        PyObject_GetBuffer(argument->object, &argument->view, PyBUF_FULL_RO) == 0)
        return take_view(argument);
    PyErr_Clear();
    argument->needs_stream = true;
    return !may_choose || choose_announced_stream(argument->object, stream);
}

bool coload_py_export_array(py_argument *argument, DLDevice place, py_stream stream) {
    /* The capsule is not renamed, so it releases the array when it goes. */
    argument->capsule = export_capsule(argument->object, place, stream);
    const DLManagedTensor *managed =
        argument->capsule ? PyCapsule_GetPointer(argument->capsule, "dltensor") : NULL;
    return managed && take_tensor(argument, &managed->dl_tensor, place);
}

void coload_py_release_array(py_argument *argument) {
    if (argument->view.obj)
        PyBuffer_Release(&argument->view);
    Py_XDECREF(argument->capsule);
}
