//! Opening a GPU, and turning its failures into errors.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};

use wgpu::{Buffer, BufferUsages, CommandBuffer, ComputePipeline, DeviceType};

use crate::base::error::{bail, ensure};
use crate::base::threads::{Pool, lock};
use crate::engine::gpu::info::GpuInfo;
use crate::{Error, Result};

/// The kinds of GPU, best first.
const KINDS: [(DeviceType, &str); 5] = [
    (DeviceType::DiscreteGpu, "discrete"),
    (DeviceType::IntegratedGpu, "integrated"),
    (DeviceType::VirtualGpu, "virtual"),
    (DeviceType::Other, "other"),
    (DeviceType::Cpu, "software"),
];

/// Past this percentage of the device's memory, buffers are refused, where a driver would begin to page them.
const MEMORY_PERCENT: u8 = 95;

/// Small buffers share heaps of this size. One holds all that a round needs, so rounds ask the driver for no memory.
const HEAP_BYTES: u64 = 64 << 20;

/// A buffer that can be done without must leave room for up to this many bytes of others.
const SPARE_BYTES: usize = 256 << 20;

/// One call's GPU.
pub struct Gpu {
    pub info: GpuInfo,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The most bytes in one buffer.
    pub largest_buffer: usize,
    /// What is bound in place of a buffer that a dispatch does not use.
    pub nothing: Buffer,
    /// The first thing that went wrong. Nothing that the device gives after that is used.
    failure: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<Shader, ComputePipeline>>,
    batches: Mutex<BatchQueue>,
    batch_ended: Condvar,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shader {
    /// With the values of the constants `PAIRING` and `LINK`.
    Tile([u8; 2]),
    Revise,
    Nominate,
}

/// While the device runs one batch of commands, those of other threads gather for the next.
#[derive(Default)]
struct BatchQueue {
    next: Vec<CommandBuffer>,
    begun: u64,
    ended: u64,
}

/// This machine's GPUs, best first. It is an error if there are none.
#[cfg(feature = "cli")]
pub fn list() -> Result<Vec<GpuInfo>> {
    Ok(adapters()?.iter().map(describe).collect())
}

fn adapters() -> Result<Vec<wgpu::Adapter>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        memory_budget_thresholds: wgpu::MemoryBudgetThresholds {
            for_resource_creation: Some(MEMORY_PERCENT),
            for_device_loss: None,
        },
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = now(instance.enumerate_adapters(wgpu::Backends::all()))?;
    ensure!(
        !adapters.is_empty(),
        Unsupported,
        "no GPU was found; the device gpu needs a driver for Vulkan, Metal or DX12"
    );
    adapters.sort_by_key(rank);
    Ok(adapters)
}

fn rank(adapter: &wgpu::Adapter) -> usize {
    let kind = adapter.get_info().device_type;
    KINDS.iter().take_while(|other| other.0 != kind).count()
}

fn describe(adapter: &wgpu::Adapter) -> GpuInfo {
    let wgpu::AdapterInfo { name, backend, driver, driver_info, .. } = adapter.get_info();
    let driver = format!("{driver} {driver_info}").trim().to_owned();
    GpuInfo { name, kind: KINDS[rank(adapter)].1, backend: backend.to_str(), driver }
}

/// The output of one of `wgpu`'s futures, which keep nobody waiting outside a browser.
fn now<T>(future: impl Future<Output = T>) -> Result<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Ok(output),
        Poll::Pending => bail!(Unsupported, "the GPU's driver did not answer"),
    }
}

impl Gpu {
    /// The GPU of the call that `pool` works for. The first to ask opens it.
    pub fn of_call(pool: Pool<'_>) -> Result<Arc<Self>> {
        let mut slot = lock(&pool.monitor().gpu);
        let opened = slot.clone().and_then(|gpu| gpu.downcast().ok());
        let gpu = opened.map_or_else(|| Self::open().map(Arc::new), Ok)?;
        *slot = Some(gpu.clone());
        Ok(gpu)
    }

    fn open() -> Result<Self> {
        let adapter = adapters()?.swap_remove(0);
        let (info, limits) = (describe(&adapter), adapter.limits());
        let largest_buffer = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: limits,
            memory_hints: wgpu::MemoryHints::Manual {
                suballocated_device_memory_block_size: HEAP_BYTES..HEAP_BYTES,
            },
            ..Default::default()
        };
        let (device, queue) = now(adapter.request_device(&descriptor))?.map_err(|error| {
            Error::Unsupported(format!("the GPU {} could not be opened: {error}", info.name))
        })?;
        // Without these handlers, `wgpu` would panic.
        let failure = Arc::new(OnceLock::new());
        let [on_error, on_loss] = [failure.clone(), failure.clone()];
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(format!("{error}")))));
        device.set_device_lost_callback(move |_, cause| {
            drop(on_loss.set(format!("the device was lost. {cause}")));
        });
        let (pipelines, batches, batch_ended) = Default::default();
        Ok(Self {
            info,
            nothing: new_buffer(&device, 0, BufferUsages::STORAGE),
            device,
            queue,
            // The shaders' indices are 32 bits.
            largest_buffer: largest_buffer.min(u32::MAX.into()) as usize,
            failure,
            pipelines,
            batches,
            batch_ended,
        })
    }

    /// The error to give if anything has gone wrong, or else the one with this `cause`.
    pub fn error(&self, cause: impl ToString) -> Error {
        let words =
            Vec::from_iter(self.failure.get_or_init(|| cause.to_string()).split_whitespace());
        Error::Unsupported(format!("the GPU {} failed: {}", self.info.name, words.join(" ")))
    }

    fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(self.error(cause)))
    }

    /// A buffer of zeros. If it is refused, the next submission fails.
    pub fn buffer(&self, bytes: usize, usage: BufferUsages) -> Buffer {
        new_buffer(&self.device, bytes, usage)
    }

    /// A buffer for shaders, unless the device is short of memory.
    pub fn optional_buffer(&self, bytes: usize) -> Result<Option<Buffer>> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let spare = bytes.min(SPARE_BYTES / 2);
        let [buffer, ..] = [bytes, spare, spare].map(|bytes| self.buffer(bytes, usage));
        Ok(now(scope.pop())?.is_none().then_some(buffer))
    }

    /// The pipeline of `shader`, which is compiled when first needed.
    pub fn pipeline(&self, shader: Shader) -> ComputePipeline {
        lock(&self.pipelines).entry(shader).or_insert_with(|| self.compile(shader)).clone()
    }

    /// Every shader binds its job, then some buffers that it reads, and then two that it writes.
    fn compile(&self, shader: Shader) -> ComputePipeline {
        let (source, entry, inputs, constants) = match shader {
            Shader::Tile([pairing, link]) => {
                let constants = vec![("PAIRING", pairing.into()), ("LINK", link.into())];
                (include_str!("tile.wgsl"), "tile", 5, constants)
            }
            Shader::Revise => (include_str!("shortlist.wgsl"), "revise", 3, Vec::new()),
            Shader::Nominate => (include_str!("shortlist.wgsl"), "nominate", 3, Vec::new()),
        };
        let entries = Vec::from_iter((0..=inputs + 2).map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match binding {
                    0 => wgpu::BufferBindingType::Uniform,
                    _ => wgpu::BufferBindingType::Storage { read_only: binding <= inputs },
                },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        }));
        let (device, label) = (&self.device, Some(entry));
        let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label,
            entries: &entries,
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&group)],
            ..Default::default()
        });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }

    /// Runs `commands` to their end. Those of the pairs and folds on other threads share a submission with them.
    pub fn run(&self, commands: CommandBuffer, pool: Pool<'_>) -> Result<()> {
        self.check()?;
        let mut batches = lock(&self.batches);
        batches.next.push(commands);
        let own = batches.begun + 1;
        while batches.ended < own {
            if batches.begun > batches.ended {
                batches = self.batch_ended.wait(batches).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            batches.begun += 1;
            let batch = std::mem::take(&mut batches.next);
            drop(batches);
            self.submit(batch);
            pool.monitor().profile.gpu.waits.add(1);
            batches = lock(&self.batches);
            batches.ended += 1;
            self.batch_ended.notify_all();
        }
        self.check()
    }

    fn submit(&self, batch: Vec<CommandBuffer>) {
        // No handler hears of a device that is lost during the wait. `wgpu` panics instead.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.queue.submit(batch);
            self.device.poll(wgpu::PollType::wait_indefinitely())
        }));
        match outcome {
            Ok(Ok(_)) => {}
            Ok(Err(error)) => drop(self.error(error)),
            Err(_) => drop(self.error("the device was lost")),
        }
    }
}

fn new_buffer(device: &wgpu::Device, bytes: usize, usage: BufferUsages) -> Buffer {
    /// A binding must hold at least one item of its array.
    const LEAST_BYTES: usize = 16;
    let size = bytes.max(LEAST_BYTES) as u64;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}
