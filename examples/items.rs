//! Networks of 25 five-point items with 1,000 rows: their edges, those edges' intervals, and the test between groups.
//!
//!     cargo run --release --example items [recovery] [coverage] [groups]

use rand::RngExt;
use rand_distr::weighted::WeightedIndex;
use steinfit::{Edge, GraphModel, GraphOptions, Table};
use steinfit_examples::{Rng, chosen, mean, replicate, share};

const ITEMS: usize = 25;
const ROWS: usize = 1000;
const EDGES: usize = 35;
const SWEEPS: usize = 15;

/// Each item's couplings and thresholds, for scores from −2 to 2.
struct Network {
    couplings: [[f64; ITEMS]; ITEMS],
    thresholds: [[f64; 5]; ITEMS],
}

impl Network {
    /// An item has four edges at most, of sizes from 0.15 to 0.3. A fifth of them are negative.
    fn new(rng: &mut Rng) -> Self {
        let (mut couplings, mut edges) = ([[0.0; ITEMS]; ITEMS], 0);
        while edges < EDGES {
            let [j, k] = [(); 2].map(|_| rng.random_range(0..ITEMS));
            let has_room = |item: usize| couplings[item].iter().filter(|it| **it != 0.0).count() < 4;
            if j != k && couplings[j][k] == 0.0 && has_room(j) && has_room(k) {
                let weight = rng.random_range(0.15..0.3) * if rng.random_bool(0.2) { -1.0 } else { 1.0 };
                (couplings[j][k], couplings[k][j], edges) = (weight, weight, edges + 1);
            }
        }
        let thresholds =
            [(); ITEMS].map(|_| [-1.4, -0.35, 0.0, -0.35, -1.4].map(|it| it + rng.random_range(-0.4..0.4)));
        Self { couplings, thresholds }
    }

    /// Each row ends a Gibbs chain of its own. The last column splits the rows in two.
    fn table(&self, rng: &mut Rng, missing: f64) -> Table {
        let mut columns = vec![Vec::new(); ITEMS];
        for _ in 0..ROWS {
            let mut x = [0.0; ITEMS];
            for item in (0..SWEEPS * ITEMS).map(|turn| turn % ITEMS) {
                let field: f64 = self.couplings[item].iter().zip(x).map(|(a, b)| a * b).sum();
                let odds =
                    (0..5).map(|level| (self.thresholds[item][level] + field * (level as f64 - 2.0)).exp());
                x[item] = rng.sample(WeightedIndex::new(odds).expect("they are positive")) as f64 - 2.0;
            }
            columns
                .iter_mut()
                .zip(x)
                .for_each(|(it, x)| it.push(if rng.random_bool(missing) { f64::NAN } else { x + 3.0 }));
        }
        columns.push((0..ROWS).map(|row| (row % 2) as f64).collect());
        Table::from_columns((0..=ITEMS).map(|it| it.to_string()).zip(columns)).expect("they are equally long")
    }

    fn coupling(&self, edge: &Edge) -> f64 {
        let [j, k]: [usize; 2] = [&edge.from, &edge.to].map(|it| it.parse().expect("it is a place"));
        self.couplings[j][k]
    }
}

fn main() {
    let options = GraphOptions::new(GraphModel::Ordinal).columns((0..ITEMS).map(|it| it.to_string()));
    let run = |rng: &mut Rng, missing: f64, options: GraphOptions| {
        let network = Network::new(rng);
        let graph =
            steinfit::graph(&network.table(rng, missing), &options.seed(rng.random())).expect("it fits");
        (network, graph)
    };
    for missing in [0.0, 0.15].into_iter().filter(|_| chosen("recovery")) {
        let f1 = |rng: &mut Rng| {
            let (network, graph) = run(rng, missing, options.clone());
            let found = graph.edges().iter().filter(|it| network.coupling(it) != 0.0).count();
            2.0 * found as f64 / (graph.edges().len() + EDGES) as f64
        };
        println!("F1, {missing} missing: {:.3}", mean(&replicate(20, 0, f1)));
    }
    for (missing, runs) in [(0.0, 12), (0.15, 4)].into_iter().filter(|_| chosen("coverage")) {
        let covered = |rng: &mut Rng| {
            let (network, graph) = run(rng, missing, options.clone().stability(200));
            let holds = |edge: &&Edge| {
                let truth = network.coupling(edge);
                truth != 0.0 && edge.ci.is_some_and(|[low, high]| (low..=high).contains(&truth))
            };
            let count = graph.stability().iter().filter(holds).count();
            (0..EDGES).map(|it| it < count).collect::<Vec<_>>()
        };
        println!(
            "coverage of the true edges, {missing} missing: {:.3}",
            share(replicate(runs, 1, covered).concat())
        );
    }
    if chosen("groups") {
        let differs = |rng: &mut Rng| {
            let graph = run(rng, 0.0, options.clone().group(ITEMS.to_string())).1;
            graph.differences().iter().any(|it| it.is_found())
        };
        println!(
            "runs that report a difference between equal groups: {:.3}",
            share(replicate(60, 2, differs))
        );
    }
}
