//! The model struct: building one, reading anybody's, and freeing it.

use std::ffi::c_int;
use std::mem;

use mercer::internal::libsvm::{
    DENSITY_MARKS, Formula, KernelType, LibsvmModel, MACHINES, Probability, functions,
};
use mercer::internal::{SparseRows, memory};
use mercer::{Error, Machine, Result};

use super::{Marks, Model, Node, Parameter, array, optional, rows};
use crate::decision::Decider;
use crate::runtime;

/// What scoring a row needs of a model, with sizes that agree.
pub struct View<'a> {
    pub machine: Machine,
    pub kernel: Formula,
    /// Both are empty unless the machine classifies.
    pub labels: &'a [c_int],
    pub counts: &'a [c_int],
    pub rho: &'a [f64],
    /// `nr_class − 1` rows, as long as `vectors`.
    pub coefficients: Vec<&'a [f64]>,
    pub vectors: &'a [*mut Node],
}

/// Where a new model's support vectors are.
pub enum Vectors<'a> {
    /// They are these of the caller's `rows`.
    Borrowed { rows: &'a [*mut Node], chosen: &'a [usize] },
    /// The model gets a copy of the file's.
    Owned,
}

/// `items` in a block from `malloc`, which is not NULL even if it is empty.
fn block<T>(items: impl IntoIterator<Item = T>, len: usize) -> Result<*mut T> {
    let bytes = len.saturating_mul(size_of::<T>()).max(1);
    // SAFETY: `malloc` takes any size.
    let block = unsafe { libc::malloc(bytes) }.cast::<T>();
    if block.is_null() {
        return Err(Error::OutOfMemory { bytes });
    }
    // SAFETY: the block has room for `len` items.
    (0..len).zip(items).for_each(|(at, item)| unsafe { block.add(at).write(item) });
    Ok(block)
}

fn copied<T: Copy>(items: &[T]) -> Result<*mut T> {
    block(items.iter().copied(), items.len())
}

/// Frees a block from `malloc`, or NULL, and leaves NULL.
pub unsafe fn release<T>(block: &mut *mut T) {
    // SAFETY: the block is the caller's to free.
    unsafe { runtime::free(mem::take(block).cast()) }
}

impl Parameter {
    /// What a file says, and zeros for the rest.
    pub(super) fn of(file: &LibsvmModel) -> Self {
        let Formula { kind, degree, gamma, coef0 } = file.kernel;
        let svm_type = MACHINES.iter().take_while(|known| known.0 != file.machine).count() as c_int;
        let (kernel_type, degree) = (kind as c_int, degree as c_int);
        Self { svm_type, kernel_type, degree, gamma, coef0, ..Self::default() }
    }
}

impl<M: Marks> Model<M> {
    pub(super) fn create(
        file: &LibsvmModel,
        param: Parameter,
        vectors: Vectors<'_>,
    ) -> Result<*mut Self> {
        let (nr_class, l) = (file.nr_class() as c_int, file.coefficients.nrows() as c_int);
        let mut model = Self { param, nr_class, l, ..Self::default() };
        let place = model.fill(file, vectors).and_then(|()| block::<Self>([], 1));
        // SAFETY: the arrays so far are from `malloc`, and `place` has room for a model.
        unsafe {
            match place {
                Ok(place) => place.write(model),
                Err(_) => model.free_content(),
            }
        }
        place
    }

    /// Allocates the arrays. At each step, the model can be freed.
    fn fill(&mut self, file: &LibsvmModel, vectors: Vectors<'_>) -> Result<()> {
        let (len, width) = file.coefficients.dim();
        self.sv_coef = block(std::iter::repeat(std::ptr::null_mut()), width)?;
        for (row, coefficients) in file.coefficients.columns().into_iter().enumerate() {
            let coefficients = block(coefficients.iter().copied(), len)?;
            // SAFETY: `sv_coef` has a place for each column.
            unsafe { self.sv_coef.add(row).write(coefficients) }
        }
        self.rho = copied(&file.rho)?;
        let Probability { a, b, marks } = &file.probability;
        self.prob_a = a.as_deref().map(copied).transpose()?.unwrap_or_default();
        self.prob_b = b.as_deref().map(copied).transpose()?.unwrap_or_default();
        if let Some(marks) = marks.as_deref().filter(|_| M::EXIST) {
            self.prob_density_marks = M::new(copied(marks)?);
        }
        if file.machine.is_classifier() {
            self.label = copied(&file.labels)?;
            self.n_sv = block(file.counts.iter().map(|&count| count as c_int), file.counts.len())?;
        }
        match vectors {
            Vectors::Borrowed { rows, chosen } => {
                self.sv = block(chosen.iter().map(|&row| rows[row]), len)?;
                self.sv_indices = block(chosen.iter().map(|&row| row as c_int + 1), len)?;
                Ok(())
            }
            Vectors::Owned => self.own(&file.vectors),
        }
    }

    /// Copies `vectors` to one block, which starts at the first of them.
    fn own(&mut self, vectors: &SparseRows<'_>) -> Result<()> {
        self.sv = block(std::iter::repeat(std::ptr::null_mut()), vectors.len())?;
        self.free_sv = 1;
        if vectors.is_empty() {
            return Ok(());
        }
        let mut next = block::<Node>([], vectors.entries() + vectors.len())?;
        for row in 0..vectors.len() {
            let (indices, values) = vectors.row(row);
            let nodes = indices.iter().zip(values);
            let nodes = nodes.map(|(&index, &value)| Node { index: index as c_int, value });
            // SAFETY: `sv` has a place for each row, and the block one for each entry and each end.
            unsafe {
                self.sv.add(row).write(next);
                for node in nodes.chain([Node::END]) {
                    next.write(node);
                    next = next.add(1);
                }
            }
        }
        Ok(())
    }

    pub(super) unsafe fn free_content(&mut self) {
        // SAFETY: each array is NULL or its own block, and so are the rows of `sv_coef` and, if
        // `free_sv` says so, the first support vector.
        unsafe {
            if self.free_sv != 0 && self.l > 0 && !self.sv.is_null() {
                release(&mut *self.sv);
            }
            if !self.sv_coef.is_null() {
                (1..self.nr_class)
                    .for_each(|row| release(&mut *self.sv_coef.add(row as usize - 1)));
            }
            release(&mut self.sv);
            release(&mut self.sv_coef);
            release(&mut mem::take(&mut self.prob_density_marks).get());
            [&mut self.rho, &mut self.prob_a, &mut self.prob_b]
                .into_iter()
                .for_each(|array| release(array));
            [&mut self.sv_indices, &mut self.label, &mut self.n_sv]
                .into_iter()
                .for_each(|array| release(array));
        }
    }

    pub(super) unsafe fn view(&self) -> Result<View<'_>> {
        let (machine, kernel) = self.param.machine_and_kernel()?;
        let (nr_class, l, classifies) = (self.nr_class, self.l, machine.is_classifier());
        if l < 0 || classifies && nr_class < 1 {
            return Err(Error::InvalidModel(format!("l is {l} and nr_class is {nr_class}")));
        }
        let (classes, len) = (if classifies { nr_class as usize } else { 0 }, l as usize);
        // SAFETY: these are the lengths of the arrays.
        let view = unsafe {
            let rows = array("sv_coef", self.sv_coef, if classifies { classes - 1 } else { 1 })?;
            let rows = rows.iter().map(|&row| array("a row of sv_coef", row, len));
            View {
                machine,
                kernel,
                labels: array("label", self.label, classes)?,
                counts: array("nSV", self.n_sv, classes)?,
                rho: array("rho", self.rho, functions(machine, classes))?,
                coefficients: memory::try_collect(rows)?,
                vectors: array("SV", self.sv, len)?,
            }
        };
        let total: i64 = view.counts.iter().map(|&count| i64::from(count)).sum();
        if view.counts.iter().any(|&count| count < 0) || classifies && total > l.into() {
            return Err(Error::InvalidModel(format!("nSV is {:?}, but l is {l}", view.counts)));
        }
        Ok(view)
    }

    /// With whichever arrays for probabilities the model's machine has.
    pub(super) unsafe fn decider<'a>(&self, view: &View<'a>) -> Decider<'a> {
        let mut decider = view.decider();
        // SAFETY: a classifier has a sigmoid for each pair, and a one-class model has its marks.
        unsafe {
            if view.machine.is_classifier() {
                let pairs = view.rho.len();
                decider.sigmoids = optional(self.prob_a, pairs).zip(optional(self.prob_b, pairs));
            } else if view.machine == Machine::OneClass {
                decider.marks = optional(self.prob_density_marks.get(), DENSITY_MARKS);
            }
        }
        decider
    }

    pub(super) unsafe fn to_file(&self) -> Result<LibsvmModel> {
        // SAFETY: the model is valid, and a regression's `probA` is one number.
        let (view, decider, scale, nodes) = unsafe {
            let view = self.view()?;
            let scale = view.machine.is_regressor().then(|| optional(self.prob_a, 1)).flatten();
            let (decider, nodes) = (self.decider(&view), rows::rows(view.vectors)?);
            (view, decider, scale, nodes)
        };
        let View { machine, kernel, labels, counts, rho, coefficients: given, .. } = view;
        let counts: Vec<usize> = counts.iter().map(|&count| count as usize).collect();
        let nodes = if machine.is_classifier() { &nodes[..counts.iter().sum()] } else { &nodes };
        let mut coefficients = memory::zeros(nodes.len(), given.len())?;
        coefficients.indexed_iter_mut().for_each(|((row, column), to)| *to = given[column][row]);
        let mut vectors = SparseRows::new(0);
        match kernel.kind {
            KernelType::Precomputed => {
                nodes.iter().try_for_each(|row| vectors.push(&[0], &[rows::serial(row)?.into()]))?
            }
            _ => {
                let cause = "a support vector has a negative or repeated index";
                vectors =
                    rows::sparse(nodes, 0)?.ok_or_else(|| Error::InvalidModel(cause.to_owned()))?;
            }
        }
        let (a, b) = decider.sigmoids.unzip();
        let [a, b, marks] =
            [a.or(scale), b, decider.marks].map(|array| array.map(memory::copied).transpose());
        Ok(LibsvmModel {
            machine,
            kernel,
            labels: labels.to_vec(),
            counts,
            rho: memory::copied(rho)?,
            probability: Probability { a: a?, b: b?, marks: marks? },
            coefficients,
            vectors,
        })
    }
}

impl<'a> View<'a> {
    /// Without probabilities. Some clients leave those pointers dangling.
    pub fn decider(&self) -> Decider<'a> {
        Decider { machine: self.machine, labels: self.labels, sigmoids: None, marks: None }
    }
}
