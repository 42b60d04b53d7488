"""Invented data sets in the true layouts, oddities included. All ids, texts and pictures are synthetic."""

import io
import json
import tarfile
import textwrap
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import zstandard
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, generate_uid

from cxr_nb.labels import label_reports
from cxr_nb.sources.phantom import phantom_rows


def studies(size):
    """Phantom studies with a patient `number` and a `part` (0 train, 1 validation, 2 test) that no patient crosses."""
    rows = phantom_rows(size, seed=3)
    number = pd.factorize(rows["patient_id"])[0]
    return rows.assign(number=number, part=np.array([0, 0, 1, 2])[number % 4])


def pixels(seed, top=255):
    return np.random.default_rng(seed).integers(0, top + 1, (40, 40)).astype(np.uint8 if top == 255 else np.uint16)


def encoded(values, kind="PNG"):
    Image.fromarray(values).save(file := io.BytesIO(), kind)
    return file.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def tar(members, mode="w"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def dicom(path, values, photometric="MONOCHROME2", **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID, data.SOPClassUID = ExplicitVRLittleEndian, ComputedRadiographyImageStorage
    data.set_pixel_data(np.array(values, np.uint16), photometric, 12)
    data.update({"SOPInstanceUID": generate_uid(entropy_srcs=[path.name]), "Modality": "CR"} | tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def rexgradient(root, size=150):
    """Three parts of one archive. Study 0 has one image, study 1 a broken one, and study 2 no report."""
    metadata, members = {"train": {}, "valid": {}, "test": {}}, {}
    for index, row in studies(size).iterrows():
        patient, accession = f"GRDN{row['number']:012d}", f"GRDN{index:011d}A"
        names = [
            f"deid_png/{patient}/{accession}/studies/1.{index}/series/2/instances/{slot}.png"
            for slot in range(1 + (index > 0))
        ]
        members |= {
            name: encoded(pixels([index, slot], 4095)) if index != 1 else b"broken" for slot, name in enumerate(names)
        }
        metadata[list(metadata)[row["part"]]][f"p{patient}_a{accession}_s1.{index}"] = {
            "PatientID": patient,
            "AccessionNumber": accession,
            "StudyInstanceUid": f"1.{index}",
            "PatientSex": row["sex"],
            "PatientAge": f"{int(row['age']):03d}Y" if index % 9 else "002D",
            "StudyDate": 20200101,
            "InstitutionName": "ab12-cd34",
            "Manufacturer": np.nan,
            "Indication": row["indication"] if index % 7 else np.nan,
            "Comparison": "None",
            "Findings": row["findings"] if index != 2 else "None",
            "Impression": row["impression"] if index != 2 else np.nan,
            "ImagePath": [f"../{name}" for name in names],
            "ImageViewPosition": ["LATERAL", "UNKNOWN" if index % 5 else "N/A"][: len(names)],
        }
    for split, records in metadata.items():
        write(root / "metadata" / f"{split}_metadata_view_position.json", json.dumps(records))
    packed = zstandard.compress(tar(members))
    cuts = [0, len(packed) * 4 // 10, len(packed) * 9 // 10, None]
    for part in range(3):
        write(root / f"deid_png.part0{part}", packed[cuts[part] : cuts[part + 1]])


def mimic(root, size=120):
    """The JPG release, the zip of reports, and CXR-LT 2024, which leaves out study 0."""
    rows, images, jpg = studies(size), [], root / "mimic-cxr-jpg" / "2.1.0"
    rows = rows.assign(subject_id=10000000 + rows["number"], study_id=50000000 + rows.index)
    jpg.mkdir(parents=True)
    with zipfile.ZipFile(root / "mimic-cxr-reports.zip", "w") as archive:
        for index, row in rows.iterrows():
            folder = f"files/p10/p{row['subject_id']}/s{row['study_id']}"
            sections = [
                f"INDICATION:  ___ with {row['indication']}",
                "COMPARISON:  ___.",
                "FINDINGS: " * bool(index % 4) + row["findings"],
                "IMPRESSION: ",
                row["impression"],
            ]
            body = "\n \n".join(textwrap.fill(text, 79, initial_indent=" ", subsequent_indent=" ") for text in sections)
            archive.writestr(f"{folder}.txt", f"{' ' * 33}FINAL REPORT\n{body}\n")
            for slot, view in enumerate(["LL", "PA" if index % 10 else ""]):
                name = f"{index:08x}-{slot:08x}-00000000-00000000-00000000"
                write(jpg / folder / f"{name}.jpg", encoded(pixels([index, slot]), "JPEG"))
                images.append(
                    {
                        "dicom_id": name,
                        "study_id": row["study_id"],
                        "subject_id": row["subject_id"],
                        "ViewPosition": view,
                        "StudyDate": 21800506,
                        "split": ["train", "validate", "test"][row["part"]],
                    }
                )
    images, labels = pd.DataFrame(images), label_reports(rows["findings"]).sort_index(axis=1)
    images.drop(columns=["ViewPosition", "StudyDate"]).to_csv(jpg / "mimic-cxr-2.0.0-split.csv.gz", index=False)
    images.drop(columns="split").to_csv(jpg / "mimic-cxr-2.0.0-metadata.csv.gz", index=False)
    rows[["subject_id", "study_id"]].join(labels).to_csv(jpg / "mimic-cxr-2.0.0-chexpert.csv.gz", index=False)
    phrases = {
        "Lung Opacity": "telectasis",
        "Calcification of the Aorta": "aorta",
        "Support Devices": "pacemaker",
        "Cardiomegaly": "double density",
        "Pleural Effusion": "meniscus",
        "Pneumonia": "bronchograms",
        "Normal": "intact",
    }
    long_tail = rows[["study_id"]].assign(
        **{name: rows["findings"].str.contains(word) * 1 for name, word in phrases.items()}
    )[1:]
    long_tail = (
        images[["dicom_id", "subject_id", "study_id", "ViewPosition"]]
        .merge(long_tail)
        .assign(fpath="files/x", split="val")
    )
    write(
        root / "cxr-lt-2024" / "labels.csv",
        long_tail.assign(study_id="s" + long_tail["study_id"].astype(str)).to_csv(index=False),
    )


def physionet(root, size=120):
    """`mimic` as wget leaves it. Returns the folder of the projects."""
    mimic(files := root / "physionet.org" / "files", size)
    for name, project in {
        "mimic-cxr-reports.zip": "mimic-cxr/2.1.0",
        "cxr-lt-2024": "cxr-lt-iccv-workshop-cvamd/2.0.0",
    }.items():
        (files / name).rename(write(files / project / "index.html", "<html>").with_name(name))
    return files


def chexpert_plus(root, size=120, layout="PNG/{split}"):
    """Shuffled rows, one per image, .jpg in the table and another format on disk, and labels as JSON Lines."""
    rows, images = studies(size), []
    for index, row in rows.iterrows():
        for slot, view in enumerate(["frontal", "lateral"][: 1 + (index % 3 > 0)], 1):
            split, patient = "valid" if row["part"] == 2 else "train", f"patient{row['number']:05d}"
            name = f"{split}/{patient}/study{index}/view{slot}_{view}"
            file = root / layout.format(split=split) / name.removeprefix(f"{split}/")
            if "DICOM" in layout:
                dicom(file.with_suffix(".dcm"), pixels([index, slot], 4095))
            else:
                write(file.with_suffix(".png"), encoded(pixels([index, slot])))
            images.append(
                {
                    "path_to_image": f"{name}.jpg",
                    "frontal_lateral": view.title(),
                    "ap_pa": "AP" * (slot == 1),
                    "deid_patient_id": patient,
                    "section_clinical_history": row["indication"].upper() * (index % 2),
                    "section_history": row["indication"] * (1 - index % 2),
                    "section_findings": row["findings"].replace(". ", ".\n") * (index % 5 > 0),
                    "section_impression": row["impression"],
                    "section_accession_number": "1",
                    "age": float(row["age"]),
                    "sex": {"F": "Female", "M": "Male"}[row["sex"]],
                    "ethnicity": "",
                    "split": split,
                }
            )
    images = pd.DataFrame(images).sample(frac=1, random_state=0)
    write(root / "df_chexpert_plus_240401.csv", images.to_csv(index=False))
    for section in ("findings", "impression"):
        labels = images[["path_to_image"]].join(label_reports(images[f"section_{section}"]))
        labels.loc[images[f"section_{section}"] == "", "No Finding"] = 1
        write(root / "chexbert_labels" / f"{section}_fixed.json", labels.to_json(orient="records", lines=True))


def openi(root, size=120):
    """The archive of reports and the archive of images. Some reports name no image, and report 1 is not indexed."""
    reports, images = {}, {}
    for number, row in studies(size).set_axis(range(1, size + 1)).iterrows():
        names = [f"CXR{number}_IM-0001-{slot}001" for slot in range(1, (number % 20 > 0) * 2 + 1)]
        images |= {f"{name}.png": encoded(pixels([number, slot])) for slot, name in enumerate(names)}
        code = "No Indexing" if number == 1 else "Cardiomegaly/mild " if row["label:Cardiomegaly"] else "normal"
        texts = "".join(
            f'<AbstractText Label="{name.upper()}">{escape(row[name])}</AbstractText>'
            for name in ("indication", "findings", "impression")
        )
        pictures = "".join(f'<parentImage id="{name}"/>' for name in names)
        reports[f"ecgen-radiology/{number}.xml"] = (
            f'<eCitation><uId id="CXR{number}"/><MedlineCitation><Article><Abstract><AbstractText '
            f'Label="COMPARISON"/>{texts}'
            f"</Abstract></Article></MedlineCitation><MeSH><major>{code}</major></MeSH>{pictures}</eCitation>"
        ).encode()
    write(root / "NLMCXR_reports.tgz", tar(reports, "w:gz"))
    write(root / "NLMCXR_png.tgz", tar(images, "w:gz"))


def hospital(root, size=160, mark=""):
    """A table of whole reports beside a tree of DICOM files. `mark` is planted in everything that is private."""
    rows = studies(size)
    for index, row in rows.iterrows():
        for slot, view in enumerate(["PA", "LL"]):
            dicom(
                root / "pacs" / f"{mark}{index}" / f"IM{mark}{index}_{slot}",
                pixels([index, slot], 4095),
                AccessionNumber=f"{mark}{index:04d}",
                ViewPosition=view,
                InstanceNumber=slot,
                PatientName=f"{mark}^X",
                PatientID=f"{mark}{row['number']}",
                Manufacturer=mark,
                PatientAge=f"{int(row['age']):03d}Y",
            )
    own = [f" Seen by {mark}{chr(97 + index % 26)}{chr(97 + index // 26)}." * bool(mark) for index in rows.index]
    export = pd.DataFrame(
        {
            "MRN": mark + rows["number"].map("{:03d}".format),
            "Accession No": [f"{mark}{index:04d}" for index in rows.index],
            "Exam Date": "1987-06-05",
            "Gender": rows["sex"],
            "Hospital": rows["site"],
            "Ward": f"{mark}3B",
            "Set": np.array(["Train", "val", "TEST"])[rows["part"]],
            "Report Text": "HISTORY: "
            + rows["indication"]
            + own
            + "\n\nFINDINGS: "
            + rows["findings"]
            + own
            + "\n\nIMPRESSION: "
            + rows["impression"],
            "Edema": rows["label:Edema"].map({1: "yes", 0: "no"}),
            "Effusion": rows["label:Pleural Effusion"].astype(int),
        }
    )
    write(root / "export.csv", export.to_csv(index=False))
    return export
