# cython: language_level=3, auto_pickle=False, binding=False
"""Binds the core. The package `reaxis` is its only caller, and _native.pyi describes it."""

cimport cython
from cpython.buffer cimport (
    PyBUF_SIMPLE,
    PyBUF_STRIDES,
    PyBUF_WRITABLE,
    PyBuffer_FillInfo,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int64_t as Index
from libc.string cimport memcpy
from libcpp cimport bool
from libcpp.memory cimport shared_ptr
from libcpp.string cimport string
from libcpp.string_view cimport string_view
from libcpp.vector cimport vector

cimport library as cpp

import numpy

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL

# From this size on malloc would soon map fresh pages for each result, which costs more than most
# chains do. Below it, the pool's rounding to huge pages would waste too much.
cdef Index LEAST_POOLED_RESULT = 16 << 20

cdef object ndarray = numpy.ndarray
cdef object empty = numpy.empty


cdef str to_str(string_view text):
    return text.data()[:text.size()].decode("utf-8", "replace")


cdef str from_string(const string& text):
    return to_str(string_view(text.data(), text.size()))


cdef string_view view_of(text) except *:
    """Lasts as long as the text does."""
    cdef Py_ssize_t size = 0
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
    return string_view(data, size)


VERSION = to_str(cpp.Version())
cdef list DTYPE_NAMES = [to_str(cpp.DTypeName(<cpp.DType>i)) for i in range(cpp.DTypeCount())]
cdef dict DTYPE_NUMBERS = {name: i for i, name in enumerate(DTYPE_NAMES)}
# None for those that NumPy lacks.
cdef list NUMPY_DTYPES = [
    None if name.startswith(("bfloat", "float8")) else numpy.dtype(name) for name in DTYPE_NAMES
]
cdef dict NUMPY_NUMBERS = {dtype: i for i, dtype in enumerate(NUMPY_DTYPES) if dtype is not None}


cdef cpp.TensorSpec to_spec(dtype, shape) except *:
    cdef cpp.TensorSpec spec
    spec.dtype = <cpp.DType><int>DTYPE_NUMBERS[dtype]
    for extent in shape:
        spec.shape.push_back(<Index>extent)
    return spec


cdef tuple shape_of(const cpp.TensorSpec& spec):
    cdef size_t axis
    return tuple([spec.shape[axis] for axis in range(spec.shape.size())])


cdef tuple from_spec(const cpp.TensorSpec& spec):
    return DTYPE_NAMES[<int>spec.dtype], shape_of(spec)


class Failure(Exception):
    pass


cdef int check(const cpp.Status& status) except -1:
    if status.ok():
        return 0
    message = to_str(string_view(status.message().data(), status.message().size()))
    raise Failure(from_string(cpp.StatusCodeToString(status.code())), message)


def parse_bytes(text):
    cdef cpp.StatusOr[Index] count = cpp.ParseBytes(view_of(text))
    check(count.status())
    return count.value()


@cython.final
cdef class Block:
    """Memory from a runtime's pool, to which it returns with the last array that views it."""

    cdef shared_ptr[cpp.Runtime]* runtime
    cdef cpp.Buffer* buffer
    cdef Index size

    def __getbuffer__(self, Py_buffer* view, int flags):
        if self.buffer == NULL:
            raise BufferError("the block has no memory")
        PyBuffer_FillInfo(view, self, self.buffer.data(), self.size, False, flags)

    def __dealloc__(self):
        if self.runtime == NULL or self.runtime.get().is_inherited():
            return
        del self.buffer
        self.runtime.get().trimmer().NoteUse()
        del self.runtime


@cython.final
cdef class Core:
    cdef shared_ptr[cpp.Runtime]* runtime  # Never freed in the child of a fork.

    def __cinit__(self, int threads, Index memory_limit, bytes spill_dir, Index spill_limit,
                  Index max_pixels, bytes pipelines):
        cdef cpp.EngineOptions options
        options.threads = threads
        options.memory_limit = memory_limit
        options.spill_dir = spill_dir
        options.spill_limit = spill_limit
        if max_pixels:
            options.max_pixels = max_pixels
        cdef string folder = pipelines
        cdef cpp.StatusOr[shared_ptr[cpp.Runtime]] made
        with nogil:
            made = cpp.Runtime.Create(options, folder)
        check(made.status())
        self.runtime = new shared_ptr[cpp.Runtime](made.value())

    def __dealloc__(self):
        if self.runtime != NULL and not self.runtime.get().is_inherited():
            del self.runtime

    cdef cpp.Runtime* get(self) except NULL:
        if self.runtime.get().is_inherited():
            self.runtime = new shared_ptr[cpp.Runtime](self.runtime.get().Successor())
        return self.runtime.get()

    cdef cpp.Runtime* get_open(self) except NULL:
        if self.get().is_closed():
            raise RuntimeError("the engine is closed")
        return self.runtime.get()

    cdef allocate(self, shape, dtype, Index size):
        if size < LEAST_POOLED_RESULT:
            return empty(shape, dtype)
        cdef cpp.StatusOr[cpp.Buffer] buffer = self.get().executor().pool().Allocate(size)
        check(buffer.status())
        cdef Block block = Block.__new__(Block)
        block.buffer = new cpp.Buffer(buffer.value())
        block.runtime = new shared_ptr[cpp.Runtime](self.runtime[0])
        block.size = size
        return ndarray(shape, dtype, block)

    def empty(self, shape, dtype):
        cdef Index size = dtype.itemsize
        for extent in shape:
            size *= extent
        return self.allocate(shape, dtype, size)

    def apply(self, x, chain, inputs, timeout):
        if not is_plain(x) or type(chain) is not str:
            return None
        if inputs is not None and not are_plain(inputs):
            return None
        cdef Job job = Job.__new__(Job, self, timeout)
        job.add("", NUMPY_NUMBERS[x.dtype], False, x)
        if inputs is not None:
            for name, value in (<dict>inputs).items():
                job.add(name, NUMPY_NUMBERS[value.dtype], False, value)
        job.prepare(chain, False, False)
        cdef const cpp.OutputSpec* output
        cdef size_t number, count = job.job.outputs().size()
        results = {} if count > 1 else None
        for number in range(count):
            output = &job.job.outputs().data()[number]
            dtype = NUMPY_DTYPES[<int>output.spec.dtype]
            if dtype is None:
                return None
            result = self.allocate(shape_of(output.spec), dtype, cpp.DataBytes(output.spec))
            job.add_room(result)
            if count > 1:
                results[from_string(output.name)] = result
        job.execute(0)
        return results if count > 1 else result

    def info(self):
        cdef cpp.Runtime* runtime = self.get_open()
        cdef cpp.EngineOptions options = runtime.executor().options()
        cdef cpp.map[string, string, cpp.Less] pipelines = runtime.folder().pipelines()
        cdef cpp.map[string, cpp.Input, cpp.Less] tensors = runtime.folder().tensors()
        limits = {
            "memory_bytes": options.memory_limit,
            "spill_bytes": options.spill_limit,
            "max_inputs": cpp.kMaxInputs,
            "max_steps": cpp.kMaxSteps,
            "max_pixels": options.max_pixels,
        }
        programs, residents = {}, {}
        for pipeline in pipelines:
            programs[from_string(pipeline.first)] = from_string(pipeline.second)
        for tensor in tensors:
            in_memory = tensor.second.store.get().access() == cpp.Access.kMemory
            residents[from_string(tensor.first)] = (*from_spec(tensor.second.spec), in_memory)
        instruction_set = to_str(runtime.executor().InstructionSet())
        return options.threads, instruction_set, limits, programs, residents

    def close(self):
        self.get().Close()


cdef bint is_plain(value) except -1:
    return type(value) is ndarray and value.dtype in NUMPY_NUMBERS


cdef bint are_plain(inputs) except -1:
    if type(inputs) is not dict:
        return False
    for name, value in (<dict>inputs).items():
        if type(name) is not str or name.startswith("@") or not is_plain(value):
            return False
    return True


@cython.final
cdef class Job:
    cdef cpp.Job* job
    cdef vector[Py_buffer] views  # Of the arrays that the job uses in place.
    cdef dict readers
    cdef object sinks, report, exception

    def __cinit__(self, Core core not None, timeout):
        cdef cpp.Callbacks callbacks
        callbacks.context = <void*>self
        callbacks.read = on_read
        callbacks.write = on_write
        callbacks.report = on_report
        callbacks.handle_signals = on_signals
        cdef double seconds = INFINITY if timeout is None else timeout
        core.get_open()
        self.job = new cpp.Job(core.runtime[0], callbacks, seconds)

    def __dealloc__(self):
        cdef size_t number
        del self.job
        for number in range(self.views.size()):
            PyBuffer_Release(&self.views[number])

    cdef Py_buffer* hold(self, array, int flags) except NULL:
        """The pointer lasts until the next call."""
        self.views.resize(self.views.size() + 1)
        PyObject_GetBuffer(array, &self.views.back(), flags)
        return &self.views.back()

    cdef int add(self, name, int dtype, bint big_endian, array) except -1:
        cdef Py_buffer* view = self.hold(array, PyBUF_STRIDES)
        self.job.AddArray(view_of(name), <cpp.DType>dtype, big_endian, <const char*>view.buf,
                          view.ndim, <const Index*>view.shape, <const Index*>view.strides)
        return 0

    cdef int add_room(self, array) except -1:
        cdef Py_buffer* view = self.hold(array, PyBUF_WRITABLE)
        self.job.AddRoom(<char*>view.buf, view.len)
        return 0

    cdef int finish(self, const cpp.Status& status) except -1:
        if self.exception is not None:
            try:
                raise self.exception
            finally:
                self.exception = None
        return check(status)

    cdef int prepare(self, program, bint is_pipeline, bint streams_results) except -1:
        cdef string_view text = view_of(program)
        cdef cpp.Status status
        with nogil:
            status = self.job.Parse(text, is_pipeline)
            if status.ok():
                status = self.job.MakePlan(streams_results)
        return self.finish(status)

    cdef int execute(self, Index slab_bytes) except -1:
        cdef bint reports = self.report is not None
        cdef cpp.Status status
        with nogil:
            status = self.job.Run(slab_bytes, reports)
        return self.finish(status)

    def add_array(self, name, dtype, array):
        self.add(name, DTYPE_NUMBERS[dtype], not array.dtype.isnative, array)

    def add_image(self, name, file):
        cdef Py_buffer* view = self.hold(file, PyBUF_SIMPLE)
        self.job.AddImage(view_of(name), <const char*>view.buf, view.len)

    def add_stream(self, name, dtype, shape, read):
        if self.readers is None:
            self.readers = {}
        self.readers[self.job.inputs().size()] = read
        self.job.AddStream(view_of(name), to_spec(dtype, shape))

    def add_stand_in(self, name, dtype, shape):
        self.job.AddStandIn(view_of(name), to_spec(dtype, shape))

    def plan(self, program, bint is_pipeline, bint streams_results):
        self.prepare(program, is_pipeline, streams_results)
        cdef vector[cpp.OutputSpec] outputs = self.job.outputs()
        specs = {}
        for output in outputs:
            specs[from_string(output.name)] = from_spec(output.spec)
        return specs

    def shares_plan_with(self, Job other not None):
        return self.job.plan() == other.job.plan()

    def describe(self):
        cdef cpp.Description found = self.job.Describe()
        return (from_string(found.plan), found.passes, found.bytes_moved, found.memory_bytes,
                found.spill_bytes, found.work)

    def run(self, rooms, sinks, Index slab_bytes, report):
        for room in rooms:
            self.add_room(room)
        self.sinks, self.report = sinks, report
        self.execute(slab_bytes)
        return self.job.queue_seconds()

    def follow_cut(self, chain, axes, Index unit, vector[Index] extents):
        check(self.job.Parse(view_of(chain), False))
        cdef cpp.Cut cut
        cut.axes = axes
        cut.unit = unit
        cdef cpp.StatusOr[vector[cpp.OutputCut]] found = cpp.FollowCut(
            self.job.chain(), self.job.inputs(), cut, extents
        )
        check(found.status())
        cdef vector[cpp.OutputCut] cuts = found.value()
        return [(each.axis, each.unit) for each in cuts]


# Python is never shown the core's memory, for a traceback could keep the view after it is freed.
cdef Index copy_part(array, char* outside, Index size, bint into_array) except -1:
    """Copies between the start of an array of bytes and `outside`, and returns how many."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE if into_array else PyBUF_SIMPLE)
    size = min(size, view.len)
    with nogil:
        if into_array:
            memcpy(view.buf, outside, size)
        else:
            memcpy(outside, view.buf, size)
    PyBuffer_Release(&view)
    return size


cdef bool fail(void* context, exception) noexcept:
    (<Job>context).exception = exception
    return False


cdef bool on_read(void* context, int input, Index offset, char* into, Index size) noexcept with gil:
    cdef Index done = 0
    try:
        read = (<Job>context).readers[input]
        while done < size:
            done += copy_part(read(offset + done, size - done), into + done, size - done, False)
    except BaseException as exception:
        return fail(context, exception)
    return True


cdef bool on_write(void* context, int output, const char* data, Index size) noexcept with gil:
    cdef Index done = 0, count
    try:
        sink = (<Job>context).sinks[output]
        while done < size:
            count = copy_part(sink.room(), <char*>data + done, size - done, True)
            sink.advance(count)
            done += count
    except BaseException as exception:
        return fail(context, exception)
    return True


cdef bool on_report(void* context, double fraction) noexcept with gil:
    try:
        (<Job>context).report(fraction)
    except BaseException as exception:
        return fail(context, exception)
    return True


cdef bool on_signals(void* context) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as exception:
        return fail(context, exception)
    return True
