//! Recording work for the GPU, in submissions that are short enough for a watchdog and for Ctrl-C.

use bytemuck::Pod;
use wgpu::{Buffer, BufferUsages};

use crate::Result;
use crate::base::profile::Counter;
use crate::base::threads::{Pool, Work};
use crate::engine::gpu::device::{Gpu, Shader};

/// Sending one byte takes about this much work.
const BYTE: Work = 64;

/// The commands of one thread.
pub struct Commands<'a> {
    pub gpu: &'a Gpu,
    pub pool: Pool<'a>,
    encoder: wgpu::CommandEncoder,
    /// The work that has been recorded, and the most that one submission should have.
    work: Work,
    most_work: Work,
    /// Counts the bytes that move.
    bytes: &'a Counter,
}

/// A copy of a buffer, which can be read once its commands have [run](Commands::run).
pub struct Download(Buffer);

impl<'a> Commands<'a> {
    pub fn new(gpu: &'a Gpu, most_work: Work, bytes: &'a Counter, pool: Pool<'a>) -> Self {
        let encoder = gpu.device.create_command_encoder(&Default::default());
        Self { gpu, pool, encoder, work: 0, most_work, bytes }
    }

    /// A buffer of zeros that shaders can write to, and that can be downloaded.
    pub fn output(&self, bytes: usize) -> Buffer {
        self.gpu.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC)
    }

    pub fn upload(&mut self, items: &[impl Pod]) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let buffer = self.gpu.buffer(size_of_val(items), usage);
        self.write(&buffer, items);
        buffer
    }

    /// Fills a `buffer` that no command has used yet.
    pub fn write(&mut self, buffer: &Buffer, items: &[impl Pod]) {
        self.gpu.queue.write_buffer(buffer, 0, bytemuck::cast_slice(items));
        self.bytes.add(size_of_val(items));
        self.work = self.work.saturating_add(BYTE.saturating_mul(size_of_val(items)));
    }

    /// Runs `shader` on a grid of `workgroups`, which are this much `work`. The `job` has its parameters.
    pub fn dispatch(
        &mut self,
        shader: Shader,
        (job, buffers): (&[u32], &[&Buffer]),
        workgroups: [usize; 2],
        work: Work,
    ) -> Result<()> {
        let (pipeline, job) = (self.gpu.pipeline(shader), self.upload(job));
        let bindings = (0..).zip(std::iter::once(&job).chain(buffers.iter().copied()));
        let entries = Vec::from_iter(bindings.map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        }));
        let group = self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let mut pass = self.encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups[0] as u32, workgroups[1] as u32, 1);
        drop(pass);
        self.pool.monitor().profile.gpu.dispatches.add(1);
        self.work = self.work.saturating_add(work);
        if self.work >= self.most_work { self.run() } else { Ok(()) }
    }

    pub fn download(&mut self, buffer: &Buffer) -> Download {
        let bytes = buffer.size() as usize;
        let copy = self.gpu.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        self.encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
        // Reading the copy fails if this does.
        self.encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., drop);
        self.bytes.add(bytes);
        Download(copy)
    }

    /// Runs all that has been recorded, and waits for it.
    pub fn run(&mut self) -> Result<()> {
        let next = self.gpu.device.create_command_encoder(&Default::default());
        self.work = 0;
        self.gpu.run(std::mem::replace(&mut self.encoder, next).finish(), self.pool)?;
        self.pool.poll()
    }

    /// Shows `visit` the items of a `download`.
    pub fn read<T: Pod>(&self, download: &Download, visit: impl FnOnce(&[T])) -> Result<()> {
        let bytes = download.0.get_mapped_range(..).map_err(|error| self.gpu.error(error))?;
        visit(bytemuck::cast_slice(&bytes));
        Ok(())
    }
}
