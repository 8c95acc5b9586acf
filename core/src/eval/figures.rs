//! Results as charts and tables: means over seeds, within the envelope of every seed's value and interval.

use std::collections::{BTreeMap, BTreeSet};

use tlpha_csi::{
    DeviceId,
    protocol::lab::{Chart, Figures, Mark, Series, Table},
};

use super::{
    Measure, Results,
    experiment::{Axis, ChartPlan},
    results::Point,
    sweep::combinations,
};

/// The confusion matrix's column for frames that were refused with no other sender named.
pub const NOBODY: &str = "(nobody)";

impl Results {
    pub fn figures(&self) -> Figures {
        let experiment = &self.experiment;
        let mut charts = Vec::new();
        for plan in &experiment.charts {
            let panels = combinations(plan.panels.iter().map(|&sweep| &experiment.sweeps[sweep]));
            charts.extend(panels.iter().map(|panel| self.chart(plan, panel)));
        }
        let confusions = (0..experiment.cases.len()).map(|case| self.confusion(case));
        let tables = [self.totals()].into_iter().chain(confusions).filter(|table| !table.rows.is_empty()).collect();
        let (outline, finished_runs) = (experiment.outline().clone(), self.finished_runs);
        Figures { outline, done: self.done(), finished_runs, charts, tables, notes: self.notes() }
    }

    /// A case's marks for each part of its frames. A total has x = 0.
    fn marks(&self, case: usize, measure: Measure, axis: Option<Measure>) -> BTreeMap<Option<&str>, Vec<Mark>> {
        let x = |point: &Point| point.along.map_or(0.0, |(_, at)| at);
        let all = self.records[case].iter().flat_map(|record| &record.points);
        let mut points: Vec<&Point> =
            all.filter(|point| point.measure == measure && point.along.map(|along| along.0) == axis).collect();
        points.sort_by(|a, b| a.part.cmp(&b.part).then(x(a).total_cmp(&x(b))));
        let mut parts: BTreeMap<_, Vec<Mark>> = BTreeMap::new();
        for seeds in points.chunk_by(|a, b| (&a.part, x(a)) == (&b.part, x(b))) {
            let ends = || seeds.iter().flat_map(|point| point.interval.unwrap_or([point.value; 2]));
            parts.entry(seeds[0].part.as_deref()).or_default().push(Mark {
                x: x(seeds[0]),
                y: seeds.iter().map(|point| point.value).sum::<f64>() / seeds.len() as f64,
                low: ends().fold(f64::INFINITY, f64::min),
                high: ends().fold(f64::NEG_INFINITY, f64::max),
            });
        }
        parts
    }

    fn total(&self, case: usize, measure: Measure) -> Option<Mark> {
        self.marks(case, measure, None).pop_first()?.1.pop()
    }

    /// `panel` has a step for each of the plan's panels.
    fn chart(&self, plan: &ChartPlan, panel: &[usize]) -> Chart {
        let experiment = &self.experiment;
        let mut chart = Chart { y_label: plan.y.label(), ..Chart::default() };
        // Errors are small, and get an axis that fits them.
        if matches!(plan.y, Measure::AuthenticationRate | Measure::DetectionRate | Measure::TruePositiveRate) {
            chart.y_reach = [0.0, 100.0];
        }
        match plan.x {
            Axis::Along(axis) => (chart.x_label, chart.joined) = (axis.label(), axis != Measure::Distance),
            Axis::Sweep(sweep) => {
                let sweep = &experiment.sweeps[sweep];
                chart.x_label = sweep.label.clone();
                chart.joined = sweep.steps.iter().all(|step| step.number.is_some());
                if plan.even || !chart.joined {
                    chart.steps = sweep.steps.iter().map(|step| step.name.clone()).collect();
                }
            }
        }
        for (case, steps) in experiment.cases.iter().map(|case| &case.steps).enumerate() {
            if plan.panels.iter().zip(panel).any(|(&sweep, &step)| steps[sweep] != step) {
                continue;
            }
            chart.title = experiment.describe(steps, |sweep| plan.panels.contains(&sweep)).join(", ");
            let name = experiment.describe(steps, |it| !plan.panels.contains(&it) && plan.x != Axis::Sweep(it));
            match plan.x {
                Axis::Along(axis) => {
                    for (part, marks) in self.marks(case, plan.y, Some(axis)) {
                        let words: Vec<&str> = name.iter().map(String::as_str).chain(part).collect();
                        extend_series(&mut chart, words.join(", "), marks);
                    }
                }
                Axis::Sweep(sweep) => {
                    let number = experiment.sweeps[sweep].steps[steps[sweep]].number.filter(|_| chart.steps.is_empty());
                    let x = number.unwrap_or(steps[sweep] as f64);
                    extend_series(&mut chart, name.join(", "), self.total(case, plan.y).map(|it| Mark { x, ..it }));
                }
            }
        }
        chart.series.iter_mut().for_each(|series| series.marks.sort_by(|a, b| a.x.total_cmp(&b.x)));
        chart
    }

    fn totals(&self) -> Table {
        let experiment = &self.experiment;
        let sweeps: Vec<usize> = (0..experiment.sweeps.len()).filter(|&sweep| experiment.is_telling(sweep)).collect();
        let found = |&measure: &Measure| (0..experiment.cases.len()).any(|case| self.total(case, measure).is_some());
        let measures: Vec<Measure> = experiment.table.iter().copied().filter(found).collect();
        let labels = sweeps.iter().map(|&sweep| experiment.sweeps[sweep].label.clone());
        let header = labels.chain(measures.iter().map(|measure| measure.label())).collect();
        let mut rows = Vec::new();
        for (case, steps) in experiment.cases.iter().map(|case| &case.steps).enumerate() {
            let marks: Vec<Option<Mark>> = measures.iter().map(|&measure| self.total(case, measure)).collect();
            if marks.iter().any(Option::is_some) {
                let names = sweeps.iter().map(|&sweep| experiment.sweeps[sweep].steps[steps[sweep]].name.clone());
                let cells = marks.iter().zip(&measures).map(|(mark, &of)| mark.map_or("-".into(), |it| cell(it, of)));
                rows.push(names.chain(cells).collect());
            }
        }
        Table { title: "Mean (95% interval, widened to cover every seed)".into(), header, rows }
    }

    fn confusion(&self, case: usize) -> Table {
        let mut counts: BTreeMap<&DeviceId, BTreeMap<Option<&DeviceId>, u64>> = BTreeMap::new();
        for cell in self.records[case].iter().flat_map(|record| &record.confusion) {
            *counts.entry(&cell.sender).or_default().entry(cell.taken_for.as_ref()).or_default() += cell.frames;
        }
        let columns: BTreeSet<Option<&DeviceId>> = counts.values().flat_map(|row| row.keys().copied()).collect();
        let names = columns.iter().map(|id| id.map_or(NOBODY, DeviceId::as_str).into());
        let row = |(sender, row): (&&DeviceId, &BTreeMap<_, u64>)| {
            let cells = columns.iter().map(|column| row.get(column).unwrap_or(&0).to_string());
            [sender.to_string()].into_iter().chain(cells).collect()
        };
        let case = self.experiment.describe(&self.experiment.cases[case].steps, |_| true);
        Table {
            title: [&["Confusion matrix".into()], &case[..]].concat().join(", "),
            header: ["sender \\ taken for".into()].into_iter().chain(names).collect(),
            rows: counts.iter().map(row).collect(),
        }
    }
}

fn extend_series(chart: &mut Chart, name: String, marks: impl IntoIterator<Item = Mark>) {
    match chart.series.iter_mut().find(|series| series.name == name) {
        Some(series) => series.marks.extend(marks),
        None => chart.series.push(Series { name, marks: marks.into_iter().collect() }),
    }
}

fn cell(Mark { y, low, high, .. }: Mark, measure: Measure) -> String {
    let digits = if measure == Measure::TrainingTime { 3 } else { 1 };
    if low == high { format!("{y:.digits$}") } else { format!("{y:.digits$} ({low:.digits$} to {high:.digits$})") }
}
