"""Skip-gram or CBOW on a cluster, as a method of the same run as on one machine."""

from dataclasses import dataclass

from fastemb._base.errors import OptionError
from fastemb._base.option_records import Arguments
from fastemb._base.resources import Resources
from fastemb._models.vectors import Vectors
from fastemb._tokens.ngrams import SubwordOptions
from fastemb._train.layout import Layout, Lexicon
from fastemb._train.parameters import Parameters
from fastemb._train.run import ClusterOptions, Method, Run
from fastemb._train.schedule import Position, Schedule
from fastemb._train.subword_layout import choose_scheme
from fastemb._train.window_models import WindowModel
from fastemb.distributed._cluster import Cluster
from fastemb.distributed._engine import ClusterEngine
from fastemb.distributed._rounds import Job
from fastemb.distributed._shards import read_shards


@dataclass
class _Rounds:
    """The workload on a cluster, whose batches are rounds."""

    units_per_epoch: int
    batches_per_epoch: int
    untrained_loss: float
    unit: str = "words"


def train_on_cluster(model: WindowModel, arguments: Arguments) -> Vectors:
    options = model.pairs.updated(arguments)
    if choose_scheme(SubwordOptions().updated(arguments), arguments.get("init")):
        raise OptionError(
            "subwords cannot be trained on a cluster; train on one machine, or set subwords to False"
        )
    spread, budget = ClusterOptions().updated(arguments), Resources.among(arguments).budget
    run, cluster = Run.among(arguments, model.run), Cluster(arguments["client"], arguments.get("threads"))
    text, shards = run.reading(arguments), spread.shards or len(cluster)
    corpus = read_shards(
        cluster, arguments["paths"], shards, text, budget, run.init.words if run.init else []
    )
    words, counts = corpus.vocabulary.words, corpus.vocabulary.counts
    options = options.for_counts(counts)

    def engine(parameters: Parameters, schedule: Schedule, position: Position) -> ClusterEngine:
        job = Job(
            model.source, options, len(words), run.dim, schedule, spread.rounds, shards, cluster.threads
        )
        return ClusterEngine(cluster, corpus, job, parameters, position)

    method = Method(
        name=f"distributed {model.name}",
        options={"method": model.name}
        | options.saved()
        | text.of_vocabulary()
        | spread.saved()
        | {"shards": shards},
        layout=Layout(Lexicon(words, words, counts, text.splitter, text.known_phrases)),
        workload=_Rounds(int(counts.sum()), spread.rounds, options.untrained_loss),
        engine=engine,
        data_name="corpus",
        fingerprint=lambda: corpus.checksum,
    )
    return run.train(method)
