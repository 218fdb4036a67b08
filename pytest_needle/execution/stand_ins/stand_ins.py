"""What the parent and the worker call."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from traceback import walk_tb

from pytest_needle.execution.stand_ins import clients, preloading
from pytest_needle.execution.stand_ins.addresses import Vocabulary
from pytest_needle.execution.stand_ins.credentials import Credentials
from pytest_needle.execution.stand_ins.learning.complaints import text_of
from pytest_needle.execution.stand_ins.learning.study import Study
from pytest_needle.execution.stand_ins.learning.tutor import Run, Tutor
from pytest_needle.execution.stand_ins.learning.watching import Notes
from pytest_needle.execution.stand_ins.patching import Patcher
from pytest_needle.execution.stand_ins.replies.forms import Replies, has_body, is_varied, passes_on
from pytest_needle.execution.stand_ins.replies.knowledge import Failing, Key, Knowledge, Lesson, Report
from pytest_needle.execution.stand_ins.replies.variants import Variant, variants
from pytest_needle.execution.stand_ins.service import Service
from pytest_needle.isolation import Policy
from pytest_needle.model.effects import Effect
from pytest_needle.source.ownership import UserCode

_MOST_FRUITLESS_STUDIES = 3
_CONTROL_FLOW = (StopIteration, StopAsyncIteration, GeneratorExit)


class StandIns:
    """Made in the parent, where it changes nothing. Each fork inherits what it has learnt."""

    def __init__(self, code: UserCode, policy: Policy, seed: str, knowledge: Knowledge | None = None) -> None:
        self.knowledge = knowledge or Knowledge()
        self._code = code
        self._modules = code.modules()
        self._vocabulary = Vocabulary(module.__file__ or "" for module in self._modules)
        self._credentials = Credentials(self._modules, code)
        self._study: Study | None = None
        self._missing_modules = preloading.preload_clients()
        self._service = Service(self.knowledge, code, self._vocabulary, policy, seed)

    def study(self, replies: Replies, report: Report, run: Run) -> bool:
        """Learn from a call whose report wants it. Return whether the call should be made again."""
        preloading.preload_parts(report.lesson.imported)
        has_learnt = Tutor(self.knowledge, run, self._vocabulary.mentions).study(replies, report)
        self.knowledge.lines |= report.lesson.new_lines
        fruitless = self.knowledge.fruitless
        fruitless[report.keys] = 0 if has_learnt else fruitless[report.keys] + 1
        # Better replies may have led past a request, or the study may have lacked the state that led to it.
        if fruitless[report.keys] < _MOST_FRUITLESS_STUDIES:
            requests = {each for each in report.lesson.novelties if isinstance(each, Key)}
            self.knowledge.studied -= requests - self.knowledge.endpoints.keys()
        return has_learnt

    def wants_study(self, report: Report, *, is_repeat: bool = False) -> bool:
        """A worker does not know what has been studied since it was forked."""
        lesson = report.lesson
        if lesson.novelties - self.knowledge.studied:
            return True
        is_tired = bool(report.keys) and self.knowledge.fruitless[report.keys] >= _MOST_FRUITLESS_STUDIES
        return not (lesson.new_lines <= self.knowledge.lines or is_repeat or is_tired)

    def variants(self, report: Report) -> list[Variant]:
        return variants(self.knowledge, report, self._vocabulary.mentions)

    def install(self, effects: list[Effect], new_lines: Sequence[Hashable] = ()) -> None:
        """In the worker only: this cannot be undone. `new_lines` grows as a call runs new lines."""
        self._service.effects, self._service.new_lines = effects, new_lines
        self._patcher, self._module_count = Patcher(self._modules), len(sys.modules)
        clients.connect(self._patcher, self._service, self._missing_modules)
        self._service.origins.follow(self._patcher)
        self._credentials.watch(self._patcher)
        self._credentials.make_up(self.knowledge.made_up)

    def catch_up(self, knowledge: Knowledge) -> bool:
        """In the worker: take over what the parent knows. A new variable needs a new worker."""
        if knowledge.made_up != self.knowledge.made_up:
            return False
        vars(self.knowledge).update(vars(knowledge))
        return True

    @property
    def is_studying(self) -> bool:
        return self._service.study is not None

    def begin(self, replies: Replies = (), *, is_study: bool = False) -> None:
        service = self._service
        service.replies, service.current, service.study = replies, None, None
        service.deadlines.clear()
        if is_study:
            if self._study is None:
                notes = Notes(self._code, self._vocabulary.literals.__contains__, self._vocabulary.mentions)
                self._study = Study(notes, self._patcher)
            self.knowledge.studied |= self._study.endpoints.keys()  # As the parent has noted meanwhile.
            self._study.begin()
            service.study = self._study
        for reply in replies:
            self._credentials.make_up(reply.get("made_up", ()))

    def stop_spying(self) -> None:
        """All code runs ten times slower under a study, so that should end with the tool's own."""
        if self._service.study:
            self._service.study.stop()

    def study_again(self, report: Report, call: Callable[[], Sequence[BaseException]]) -> Report:
        """Repeat a studied call: a value that it stored, such as a token's expiry, is read only then."""
        service = self._service
        if not (service.study and report.exchanges):
            return report
        service.current = None
        service.study.start()
        exceptions = _with_causes(call())
        service.study.finish(exceptions)  # The report's endpoints are the study's, so they have the news.
        lesson = report.lesson._replace(
            is_complete=report.lesson.is_complete and not exceptions,
            has_kept_nothing=len(service.call.exchanges) >= len(report.exchanges)
            and report.keys <= {exchange.key for exchange in service.call.exchanges},
        )
        return report._replace(lesson=lesson)

    def end_set_up(self) -> Report | None:
        self._credentials.unset_earlier += self._credentials.unset
        return self.end(succeeded=True)

    def end(self, exceptions: Iterable[BaseException] = (), *, succeeded: bool) -> Report | None:
        """`exceptions` are all that the user's code met, caught or not. None means nothing to tell."""
        service, credentials = self._service, self._credentials
        if succeeded and not (service.current or service.study or credentials.made_up):
            credentials.unset.clear()
            return None
        exceptions = _with_causes(exceptions) if exceptions else []
        unset: tuple[str, ...] = ()
        if not succeeded and not any(map(is_varied, service.replies)):  # Or the reply explains it.
            for exception in exceptions:
                credentials.note_settings(exception)
            wanted = (*credentials.unset, *credentials.unset_earlier)
            unset = tuple(name for name in dict.fromkeys(wanted) if name not in credentials.made_up)
        credentials.unset.clear()
        if not (service.current or service.study or credentials.made_up or unset):
            return None
        for ending in service.call.endings:
            ending()
        return self._report(exceptions, unset, succeeded)

    def _report(self, exceptions: list[BaseException], unset: tuple[str, ...], succeeded: bool) -> Report:
        service, made_up = self._service, self._credentials.made_up
        replies, exchanges = service.replies_given(), tuple(service.call.exchanges)
        is_spelt_out = any(map(has_body, service.replies))
        keys = [
            key
            for key, reply, is_program, _ in exchanges
            if has_body(reply) and not (is_spelt_out or reply.get("mock") or (is_program and reply["exit"]))
        ]
        met: set[Key | Failing | str] = set(unset)
        if keys and (exceptions or not succeeded):
            # Most code can do with any error's body, so that is studied only if something is raised.
            failed = (key for key in keys if not (succeeded or key.is_error))
            met.update(key for key in failed if not self.knowledge.alias_of(key))
            puzzles = (each for each in exceptions if not passes_on(each, replies))
            failings = self._failings(each for each in puzzles if not _misses_part(each, service.replies))
            met.update(failings)
            # What a variant has shown at one address is not yet known of another that these lines ask.
            if not keys[-1].is_error and any("variant" in each and "rare" not in each for each in replies):
                met.update(f"{each} {keys[-1]}" for each in failings)
        # A call that spells out some replies, as a stored one does, may have others yet to be learnt.
        made = (key for key, _ in service.call.repeats if not key.is_error)
        met.update(key for key in made if not self.knowledge.knows(key))
        novelties = frozenset(met - self.knowledge.studied)
        lines = service.new_lines if unset else service.new_lines[service.call.lines_before :]
        has_given_up = not succeeded and any(map(is_varied, replies))
        if not unset and (has_given_up or all(key.is_error for key in keys)):
            lines = ()
        new_lines = frozenset((keys[-1].site if keys else unset, line) for line in lines)
        lesson = Lesson(succeeded, new_lines, novelties, unset, {}, (), frozenset())
        if novelties and len(sys.modules) > self._module_count:
            lesson = lesson._replace(imported=preloading.libraries_since(self._module_count, self._code))
        if study := service.study:
            unavoidable = frozenset(self._failings(study.finish(exceptions)))
            reads = tuple(study.notes.reads)
            is_waiting = any(each.may_stream and not each.is_parsed for each in study.endpoints.values())
            is_complete = succeeded and not is_waiting and not exceptions
            lesson = lesson._replace(
                endpoints=study.endpoints, reads=reads, unavoidable=unavoidable, is_complete=is_complete
            )
        if made_up:
            replies.append({"made_up": sorted(made_up)})
        passed_on = frozenset(self._failings(each for each in exceptions if passes_on(each, replies)))
        return Report(replies, made_up, exchanges, lesson, passed_on)

    def _failings(self, exceptions: Iterable[BaseException]) -> list[Failing]:
        failings = []
        for exception in exceptions:
            places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(exception.__traceback__)]
            for file, line in [place for place in places if self._code.owns(place[0])][-1:]:
                failings.append((type(exception).__name__, file, line))
        return failings


def _misses_part(exception: BaseException, listed: Replies) -> bool:
    """Whether the code asked for what a variant has taken away. A study of that would teach nothing."""
    if isinstance(exception, NameError | ImportError):
        return False
    for reply in listed:
        gone = [
            *reply.get("without", ()),
            *(path for path, value in reply.get("with", {}).items() if value is None),
        ]
        signs = [path.rpartition(".")[2] for path in gone]
        if signs and any(sign in text_of(exception) for sign in ("None", *signs)):
            return True
        if isinstance(exception, IndexError) and 0 in reply.get("lengths", {}).values():
            return True
    return False


def _with_causes(exceptions: Iterable[BaseException]) -> list[BaseException]:
    # A tracer sees each `await` end in an exception, whose text is the result.
    found = {id(each): each for each in exceptions if not isinstance(each, _CONTROL_FLOW)}
    queue = list(found.values())
    for exception in queue:
        for cause in (exception.__cause__, exception.__context__, *getattr(exception, "exceptions", ())):
            if isinstance(cause, BaseException) and id(cause) not in found:
                found[id(cause)] = cause
                queue.append(cause)
    return queue
