# The C++ that _native.pyx calls.

from libc.stdint cimport int64_t as Index
from libcpp cimport bool
from libcpp.map cimport map
from libcpp.memory cimport shared_ptr
from libcpp.string cimport string
from libcpp.string_view cimport string_view
from libcpp.vector cimport vector


cdef extern from "absl/status/statusor.h" namespace "absl" nogil:
    cppclass Text "absl::string_view":
        const char* data()
        size_t size()

    enum class StatusCode:
        pass

    cppclass Status:
        bool ok()
        StatusCode code()
        Text message()

    cppclass StatusOr[T]:
        Status status()
        T& value()

    string StatusCodeToString(StatusCode code)


cdef extern from "client/python/core/job.h" namespace "reaxis" nogil:
    enum class DType:
        pass

    enum class Access:
        kMemory

    cppclass Shape:
        size_t size()
        Index operator[](size_t)
        void push_back(Index)

    cppclass TensorSpec:
        DType dtype
        Shape shape

    cppclass OutputSpec:
        string name
        TensorSpec spec

    cppclass Store:
        Access access()

    cppclass Input:
        TensorSpec spec
        shared_ptr[Store] store

    cppclass Less "std::less<>":
        pass

    cppclass Chain:
        pass

    cppclass Description:
        string plan
        Index passes, bytes_moved, memory_bytes, spill_bytes, work

    cppclass EngineOptions:
        int threads
        Index memory_limit, spill_limit, max_pixels
        string spill_dir

    cppclass Buffer:
        Buffer(const Buffer&) except +
        void* data()

    cppclass BufferPool:
        StatusOr[Buffer] Allocate(Index size) except +

    cppclass Executor:
        const EngineOptions& options()
        BufferPool& pool()
        string_view InstructionSet()

    cppclass PipelineFolder:
        const map[string, string, Less]& pipelines()
        const map[string, Input, Less]& tensors()

    const size_t kMaxInputs, kMaxSteps
    string_view DTypeName(DType dtype)
    Index DataBytes(const TensorSpec& spec)
    StatusOr[Index] ParseBytes(string_view text) except +


cdef extern from "core/tensor/dtype.h" namespace "reaxis" nogil:
    size_t DTypeCount "reaxis::AllDTypes().size"()


cdef extern from "reaxis/version.h" namespace "reaxis" nogil:
    string_view Version()


cdef extern from "client/embedded/runtime.h" namespace "reaxis::embedded" nogil:
    cppclass IdleTrimmer:
        void NoteUse()

    cppclass Runtime:
        @staticmethod
        StatusOr[shared_ptr[Runtime]] Create(const EngineOptions&, const string&) except +
        bool is_inherited()
        shared_ptr[Runtime] Successor() except +
        void Close()
        bool is_closed()
        Executor& executor()
        IdleTrimmer& trimmer()
        const PipelineFolder& folder()


cdef extern from "client/python/core/job.h" namespace "reaxis::python" nogil:
    struct Callbacks:
        void* context
        bool (*read)(void*, int, Index, char*, Index) noexcept
        bool (*write)(void*, int, const char*, Index) noexcept
        bool (*report)(void*, double) noexcept
        bool (*handle_signals)(void*) noexcept

    cppclass Job:
        Job(shared_ptr[Runtime], const Callbacks&, double timeout) except +
        void AddArray(string_view, DType, bool, const char*, int, const Index*, const Index*) except +
        void AddImage(string_view, const char*, Index) except +
        void AddStream(string_view, const TensorSpec&) except +
        void AddStandIn(string_view, const TensorSpec&) except +
        Status Parse(string_view, bool is_pipeline) except +
        Status MakePlan(bool streams_results) except +
        const Chain& chain()
        const vector[Input]& inputs()
        const void* plan()
        const vector[OutputSpec]& outputs()
        Description Describe() except +
        void AddRoom(char*, Index) except +
        Status Run(Index slab_bytes, bool reports) except +
        double queue_seconds()


cdef extern from "client/python/core/splitting.h" namespace "reaxis::python" nogil:
    cppclass Cut:
        vector[Index] axes
        Index unit

    cppclass OutputCut:
        Index axis, unit

    StatusOr[vector[OutputCut]] FollowCut(
        const Chain&, const vector[Input]&, const Cut&, const vector[Index]&
    ) except +
