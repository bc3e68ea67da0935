"""The method family of simple probes: four readers, and the two directions that they suggest for editing."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional

from taebench.language.propositions import SLOTS
from taebench.methods import api
from taebench.methods.access import Access, DataRole
from taebench.methods.api import Editor, Lab, Method, Numbers, Reader
from taebench.methods.family import Family, Grid, TrainedFamilySettings, grid_ends, longer
from taebench.methods.parts import algebra, descent, forests, readers
from taebench.methods.parts.editors import FIXED_VECTOR_CONTROL, constant_editor, fit_difference_of_means
from taebench.methods.parts.tuning import choose, edit_score, most_tries, trial_queries
from taebench.substrates.protocol import Vectors

# A probe knows nothing of decodes that break, so it never claims more certainty than this leaves.
_DOUBT = 0.02
_FLOOR, _RATE = 0.1, 5e-3
_SHARPNESSES = tuple(0.5**power for power in range(7))


class Settings(TrainedFamilySettings):
    """The section `methods.probes` of params.yaml."""

    # The logistic regressions choose among these.
    penalties: Grid = Field(list(readers.PENALTIES))
    # The most steps that the MLP and the query reader make.
    steps: int = Field(ge=1, le=100_000)
    mlp_width: int = Field(ge=1, le=8192)
    query_rank: int = Field(ge=1, le=1024)
    # The query reader's budget of encoder queries. It makes one for each noun that it is asked about.
    query_nouns: int = Field(1742, ge=1)

    @property
    def rule(self) -> descent.Rule:
        """When the training of the MLP or the query reader ends."""
        return descent.Rule(self.steps, 100, self.patience)


class NearestMean:
    """A classifier that chooses the class with the nearest mean.

    Its confidence comes from the spread along the directions between the means.
    """

    def __init__(self, features: Numbers, answers: Numbers) -> None:
        self.classes_, index = np.unique(answers, return_inverse=True)
        means = np.stack([features[index == label].mean(0) for label in range(len(self.classes_))])
        self.centre = means.mean(0)
        self.offsets = means - self.centre
        along = (features - means[index]) @ self.offsets.T
        self.variance = max(along.var(0).sum() / max((self.offsets**2).sum(), 1e-30), 1e-30)

    def predict_proba(self, features: Numbers) -> Numbers:
        """Return the probability of each of `classes_` for each row of `features`, (items, classes)."""
        closeness = (features - self.centre) @ self.offsets.T - (self.offsets**2).sum(1) / 2
        return softmax(closeness.astype(float) / self.variance, axis=1)


def fit_linear_probe(lab: Lab, topic: str, penalties: Sequence[float] = readers.PENALTIES) -> Reader:
    """Return a reader for `topic` that is a logistic regression on the standardised vector."""
    scaler = StandardScaler().fit(lab.labels(topic).questions.vectors)
    return readers.tuned_reader(lab, topic, scaler.transform, penalties)


def fit_mean_difference_reader(lab: Lab, topic: str) -> Reader:
    """Return a reader for `topic` that chooses the answer whose mean fitting vector is nearest."""
    return readers.per_subject(lab.labels(topic), lambda questions: questions.vectors, NearestMean)


def _whitener(vectors: Vectors) -> Callable[[Vectors], Tensor]:
    mean, matrix = vectors.mean(0), algebra.whitening_matrix(vectors, _FLOOR).astype(np.float32)
    return lambda z: torch.tensor((z - mean) @ matrix)


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    """Return the loss, which on held-out rows is taken at the best temperature, as the reader will be.

    Otherwise a reader that is often right, but too sure, would seem worse than one that has learned nothing.
    """
    sharpnesses = (1,) if logits.requires_grad else _SHARPNESSES
    return torch.stack([functional.cross_entropy(logits * own, wanted) for own in sharpnesses]).min()


def fit_mlp(lab: Lab, topic: str, settings: Settings) -> Reader:
    """Return an MLP reader with one hidden layer for the topic, and a head for each word asked about."""
    questions, answers = lab.labels(topic)
    subjects, classes = np.unique(questions.subjects), np.unique(answers)
    whiten, hidden = _whitener(questions.vectors), settings.mlp_width
    inner, bias = descent.random_weights(lab, lab.d_z, hidden), torch.zeros(hidden, requires_grad=True)
    heads = torch.zeros(len(subjects), (hidden + 1) * len(classes), requires_grad=True)

    def logits(features: Tensor, head: Tensor) -> Tensor:
        states = functional.pad(torch.relu(features @ inner + bias), (0, 1), value=1.0)
        if len(subjects) == 1:
            return states @ heads.view(hidden + 1, -1)
        return (states[:, None] @ functional.embedding(head, heads).unflatten(1, (hidden + 1, -1)))[:, 0]

    def inputs(asked: api.Questions, rows: Numbers) -> list[Tensor]:
        return [whiten(asked.vectors[rows]), torch.tensor(np.searchsorted(subjects, asked.subjects[rows]))]

    def columns(role: DataRole) -> list[Tensor]:
        asked, truths = lab.labels(topic, role)
        known = np.isin(asked.subjects, subjects) & np.isin(truths, classes)
        return [*inputs(asked, known), torch.tensor(np.searchsorted(classes, truths[known]))]

    def loss(features: Tensor, head: Tensor, wanted: Tensor) -> Tensor:
        return _cross_entropy(logits(features, head), wanted)

    descent.train(lab, topic, [inner, bias, heads], columns, loss, settings.rule, _RATE)

    @torch.no_grad()
    def read(asked: api.Questions) -> Numbers:
        output, known = readers.uniform(asked), np.isin(asked.subjects, subjects)
        probabilities = logits(*inputs(asked, known)).double().softmax(1).numpy()
        output[known] = readers.over_choices(probabilities, classes, asked.choices)
        return output

    return readers.calibrated(read, lab.labels(topic, "validation"))


def fit_query_subspace(lab: Lab, topic: str, settings: Settings) -> tuple[Reader, Numbers]:
    """Return a bilinear reader for "role" or "order", with the directions of z that it reads, (d_z, rank).

    It matches those coordinates of z against the encoding of the noun, so it can answer for new nouns.
    """
    questions, rank = lab.labels(topic).questions, settings.query_rank
    encoded: dict[str, Vectors] = lab.once("nouns", dict)

    def queries(subjects: api.Strings) -> Vectors:
        if new := sorted(set(subjects) - encoded.keys()):
            encoded.update(zip(new, lab.encode([f"The {noun}." for noun in new]), strict=True))
        return np.stack([encoded[noun] for noun in subjects])

    whiten_z, whiten_query = _whitener(questions.vectors), _whitener(queries(questions.subjects))
    of_z, of_query = descent.random_weights(lab, lab.d_z, rank), descent.random_weights(lab, lab.d_z, rank)

    def inputs(asked: api.Questions) -> list[Tensor]:
        return [whiten_z(asked.vectors), whiten_query(queries(asked.subjects))]

    def columns(role: DataRole) -> list[Tensor]:
        asked, truths = lab.labels(topic, role)
        return [*inputs(asked), torch.tensor(truths == "yes").long()]

    def logit(z: Tensor, query: Tensor) -> Tensor:
        return ((z @ of_z) * (query @ of_query)).sum(1)

    def loss(z: Tensor, query: Tensor, yes: Tensor) -> Tensor:
        return _cross_entropy(functional.pad(logit(z, query)[:, None], (1, 0)), yes)

    descent.train(lab, topic, [of_z, of_query], columns, loss, settings.rule, _RATE)

    @torch.no_grad()
    def read(asked: api.Questions) -> Numbers:
        yes = logit(*inputs(asked)).double().sigmoid().numpy()
        return np.stack([1 - yes, yes], axis=1)

    directions = algebra.whitening_matrix(questions.vectors, _FLOOR) @ of_z.detach().numpy()
    return readers.calibrated(read, lab.labels(topic, "validation")), directions


def _probe_weights(pairs: api.Pairs, penalty: float) -> Numbers:
    both, sides = np.concatenate(pairs[:2]), np.repeat(["source", "target"], len(pairs.sources))
    both = both - both.mean(0)
    # All coordinates share one scale, so that the weights are a direction in z's own space.
    return readers.logistic(both / both.std(), sides, penalty).coef_[0]


def fit_probe_direction(lab: Lab, factor: str, penalties: Grid) -> Editor:
    """Return an editor that adds the weights of a probe that tells counterfactuals from sources."""

    def fit(penalty: float) -> Editor:
        return constant_editor(lab.pairs(factor), partial(_probe_weights, penalty=penalty))

    tuned = partial(choose, lab, f"penalty/{factor}", penalties, fit, partial(edit_score, lab, factor))
    return lab.once(f"probe direction/{factor}", tuned)


def _through_probes(lab: Lab, fit: Callable) -> forests.View:
    """See how far an edit moves the output of each slot's probe, which `fit` makes, in total variation."""
    labelled = [lab.labels(slot) for slot in SLOTS]
    # A rectified coordinate may be constant on these sentences, and this leaves it unscaled.
    scaled = StandardScaler().fit(labelled[0].questions.vectors).transform
    probes = [fit(scaled(questions.vectors), answers) for questions, answers in labelled]

    def view(asked: api.Interventions) -> Numbers:
        before, after = scaled(asked.vectors), scaled(asked.vectors + asked.edits)
        moved = [np.abs(own.predict_proba(after) - own.predict_proba(before)).sum(1) / 2 for own in probes]
        return np.clip(np.stack([*moved, np.zeros(len(before))], axis=1), _DOUBT, 1 - _DOUBT)

    return view


def methods(settings: Settings) -> list[Method]:
    """Return the four readers, and the two methods that edit along a direction and predict effects."""
    reading = settings.access("R1", "R2", "A1", supervision=("labels",))
    asking = settings.access("R2", "A1", supervision=("labels",), encoder_queries=settings.query_nouns)

    def reader(name: str, fit: Callable, access: Access = reading, code: str = "slot-blocks") -> Method:
        controls = (api.PositiveControl(code),)
        return Method(name=name, access=access, reader=readers.cautious(fit), positive_controls=controls)

    def fit_query_reader(lab: Lab, topic: str) -> Reader | None:
        return fit_query_subspace(lab, topic, settings)[0] if topic in ("role", "order") else None

    def direction(name: str, fit: Callable, probe: Callable, tries: int, paired: str) -> Method:
        taught, queries = ("labels", "pairs", "effects"), trial_queries(tries + 1)
        return Method(
            name=name,
            access=settings.access("I1", "I2", supervision=taught, decoder_queries=queries),
            editor=fit,
            predictor=lambda lab: forests.fit_effect_model(fit, lab, _through_probes(lab, probe)),
            paired_reader=paired,
            positive_controls=(FIXED_VECTOR_CONTROL,),
        )

    along_probe = partial(fit_probe_direction, penalties=settings.penalties)
    tries = most_tries(settings.penalties)
    return [
        reader("linear_probe", partial(fit_linear_probe, penalties=settings.penalties)),
        reader("mlp_probe", partial(fit_mlp, settings=settings)),
        reader("mean_difference_reader", fit_mean_difference_reader),
        reader("query_reader", fit_query_reader, asking, "tiny-blocks"),
        direction("difference_of_means", fit_difference_of_means, NearestMean, 0, "mean_difference_reader"),
        direction("probe_direction", along_probe, readers.logistic, tries, "linear_probe"),
    ]


FAMILY = Family("probes", Settings, methods, 2, lambda own: grid_ends(own) | longer(own))
