//! Matrices that must be positive definite.
//!
//! Their elements stay the unknowns, so that any of them can be held. The log density is multiplied by a guard that is
//! undefined outside the definite matrices, and so no search of any method can step there.

use faer::Mat;
use steinfit_expr::{Definite, Graph, Node};

use super::Model;
use crate::base::linalg::Factor;
use crate::base::{Result, Setting};

/// Enough doublings of a diagonal to outweigh an element that was given in any units.
const MAX_DOUBLINGS: usize = 200;

fn is_definite(matrix: &Definite, declared: &[f64]) -> bool {
    let values = Mat::from_fn(matrix.size, matrix.size, |row, column| declared[matrix.index(row, column)]);
    values.is_all_finite() && Factor::new(&values).is_some()
}

impl Model {
    /// The first matrix that must be definite and, at these values, is not by a safe margin.
    pub fn indefinite(&self, declared: &[f64]) -> Option<&Definite> {
        self.definition.definite.iter().find(|it| !is_definite(it, declared))
    }

    /// Whether this parameter is an element of such a matrix.
    pub fn is_in_definite(&self, index: usize) -> bool {
        self.definition.definite.iter().any(|it| it.indices().contains(&index))
    }

    /// The same model, in which those matrices are only symmetric.
    pub fn without_definiteness(&self) -> Self {
        let mut model = self.clone();
        for index in std::mem::take(&mut model.definition.definite).iter().flat_map(Definite::indices) {
            model.definition.parameters[index].lower = f64::NEG_INFINITY;
        }
        model
    }

    /// `graph` must be a copy of the model's.
    pub(super) fn guarded_log_density(&self, graph: &mut Graph) -> Node {
        let guard = self.definition.definite.iter().fold(Node::ONE, |all, it| graph.mul(all, it.guard));
        graph.mul(guard, self.definition.log_density)
    }

    /// Where the user gave some elements, the rest of the diagonal grows until the matrix is definite.
    pub(super) fn start_definite(&mut self, is_given: &[bool]) -> Result<()> {
        let mut values = self.stated();
        for matrix in &self.definition.definite {
            let has_given = matrix.indices().any(|it| is_given[it]);
            for _ in 0..MAX_DOUBLINGS {
                if !has_given || is_definite(matrix, &values) {
                    break;
                }
                let diagonal = (0..matrix.size).map(|row| matrix.index(row, row));
                diagonal.filter(|it| !is_given[*it]).for_each(|it| values[it] *= 2.0);
            }
            let (name, init, fix) = (&matrix.name, Setting::Init, Setting::Fix);
            match (is_definite(matrix, &values), has_given) {
                (true, _) => {}
                (false, true) => {
                    return Err(invalid!(
                        "`{name}` must be positive definite, but is not with the values from {} and {}. A matrix's \
                         name sets all its elements, so set its diagonal after it",
                        init,
                        fix
                    ));
                }
                (false, false) => {
                    return Err(invalid!(
                        "`{name}` must be positive definite, but its starting value is not; mend that, or give \
                         another with {}",
                        init
                    ));
                }
            }
        }
        self.definition.parameters.iter_mut().zip(values).for_each(|(it, value)| it.start = value);
        Ok(())
    }
}
