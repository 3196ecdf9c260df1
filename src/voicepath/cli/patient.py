"""The command for one patient's page."""

from pathlib import Path
from typing import Annotated

import typer

import voicepath as vp
from voicepath.cli.inputs import listed, load
from voicepath.cli.options import Encoding, Jobs, OutputFile, Sheet, Visits


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE|MANIFEST", help="A recording of a visit, or a manifest.")],
    output: OutputFile,
    later: Annotated[Path | None, typer.Argument(metavar="[LATER]", help="A later visit of the same person.")] = None,
    visits: Visits = None,
    controls: Annotated[
        Path | None, typer.Option(metavar="INPUT", help="Place each measure among this clinic's healthy voices.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Add the answer of this saved model.")] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The language of the speech, such as en, for its cut-offs.")
    ] = None,
    sex: Annotated[
        str | None, typer.Option(metavar="female|male|other", help="For --controls, where no manifest gives it.")
    ] = None,
    textgrid: Annotated[
        bool, typer.Option("--textgrid", help="Read the spans from the TextGrid beside each file.")
    ] = False,
    tier: Annotated[str | None, typer.Option(help="The TextGrid's tier, if it has several.")] = None,
    pitch_floor: Annotated[float | None, typer.Option(metavar="HZ", help="The lowest pitch to look for.")] = None,
    pitch_ceiling: Annotated[float | None, typer.Option(metavar="HZ", help="The highest pitch to look for.")] = None,
    pitch_method: Annotated[str, typer.Option(metavar="ac|cc", help="Autocorrelation or cross-correlation.")] = "ac",
    jobs: Jobs = -1,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Write a patient's page for the chart: one sheet of A4 for each visit, with the change on a later one.

    Example: voicepath inspect before.wav after.wav -o voice.html --language en
    """
    from voicepath.audio.inputs import as_recordings
    from voicepath.cli.guards import protect
    from voicepath.extraction.resources import using
    from voicepath.files import check_page_name, write_text
    from voicepath.screening.textgrids import textgrid_beside

    protect([output], filter(None, [later, model]))
    grid: Path | bool = textgrid
    if later is not None and later.suffix.lower() == ".textgrid":  # as in: visit.wav --textgrid marks.TextGrid
        grid, later = later, None
    if not file.exists():
        raise ValueError(f"{file}: file not found")
    inputs = [load([path], [output], "a_n", sheet, encoding) for path in (file, later) if path is not None]
    protect([output], (textgrid_beside(recording) for data in inputs for recording in as_recordings(data)))
    healthy = None if controls is None else load([controls], [output], "a_n", sheet, encoding)
    check_page_name(output)
    with using(n_jobs=jobs):
        page = vp.reporting.render_voice(
            *inputs,
            visits=listed(visits) or None,
            controls=healthy,
            model=model,
            language=language,
            sex=sex,
            textgrid=grid,
            tier=tier,
            pitch_floor=pitch_floor,
            pitch_ceiling=pitch_ceiling,
            pitch_method=pitch_method,
        )
    write_text(page, output)
    print(f"Wrote {output}")
