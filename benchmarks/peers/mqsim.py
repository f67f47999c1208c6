"""MQSim (github.com/CMU-SAFARI/MQSim, commit 7ec40e3), which runs the cases unchanged."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.measure import Command
from benchmarks.peers.cases import Case, Drive
from benchmarks.peers.program import Outcome, Program
from benchmarks.peers.trace import Trace

DEVICE_FILE = "device.xml"
WORKLOAD_FILE = "workload.xml"
RESULT_FILE = "workload_scenario_1.xml"


class MQSim(Program):
    name = "MQSim"
    note = "MQSim rounds its mean latency down to a whole microsecond."

    def prepare(self, case: Case, trace: Trace, folder: Path) -> Command:
        _write_xml(folder / DEVICE_FILE, "Execution_Parameter_Set", _device(case.drive))
        _write_xml(folder / WORKLOAD_FILE, "MQSim_IO_Scenarios", _scenario(case.drive, trace.path))
        return Command([str(self.path), "-i", DEVICE_FILE, "-w", WORKLOAD_FILE])

    def read_outcome(self, trace: Trace, stdout: str, folder: Path) -> Outcome:
        report = (folder / RESULT_FILE).read_text(errors="replace")
        # Its program counts are of commands, not pages, so count the pages that collection moves.
        collections = int(_after('Total_GC_Executions="', report))
        moved_pages = 0
        if collections:
            moved_pages = round(collections * _after('Average_Page_Movement_For_GC="', report))
        return Outcome(
            requests_served=int(_after("total requests serviced:", stdout)),
            # Unlike its device response time, this counts the wait for a queue slot.
            mean_latency_us=_after("end-to-end request delay:", stdout),
            write_amplification=1 + moved_pages / trace.write_pages if trace.write_pages else None,
        )


def _device(drive: Drive) -> dict[str, object]:
    return {
        "Host_Parameter_Set": {
            # In GB/s. It has no unlimited link; this one moves a page in under a nanosecond.
            "PCIe_Lane_Bandwidth": 10_000,
            "PCIe_Lane_Count": 4,
            "Enable_ResponseTime_Logging": "false",
        },
        "Device_Parameter_Set": {
            "Enabled_Preconditioning": "false",
            "HostInterface_Type": "NVME",
            "IO_Queue_Depth": 1024,
            "Queue_Fetch_Size": drive.queue_depth,
            **({"Data_Cache_Capacity": drive.buffer_bytes} if drive.buffer_bytes else {}),
            "Address_Mapping": "PAGE_LEVEL",
            "Ideal_Mapping_Table": "true",
            "Plane_Allocation_Scheme": "CWDP",
            "Transaction_Scheduling_Policy": "OUT_OF_ORDER",
            "Overprovisioning_Ratio": drive.spare_factor,
            "GC_Exec_Threshold": drive.gc_threshold,
            "GC_Block_Selection_Policy": "GREEDY",
            "Use_Copyback_for_GC": "false",
            "Preemptible_GC_Enabled": "false",
            "Dynamic_Wearleveling_Enabled": "false",
            "Static_Wearleveling_Enabled": "false",
            "Flash_Channel_Count": drive.channels,
            "Flash_Channel_Width": 1,
            "Channel_Transfer_Rate": drive.bus_megatransfers_per_s,
            "Chip_No_Per_Channel": drive.chips_per_channel,
            "Flash_Parameter_Set": {
                "Flash_Technology": "MLC",
                "CMD_Suspension_Support": "NONE",
                "Page_Read_Latency_LSB": drive.read_ns,
                "Page_Read_Latency_MSB": drive.read_ns,
                "Page_Program_Latency_LSB": drive.program_ns,
                "Page_Program_Latency_MSB": drive.program_ns,
                "Block_Erase_Latency": drive.erase_ns,
                "Die_No_Per_Chip": drive.dies_per_chip,
                "Plane_No_Per_Die": drive.planes_per_die,
                "Block_No_Per_Plane": drive.blocks_per_plane,
                "Page_No_Per_Block": drive.pages_per_block,
                "Page_Capacity": drive.page_bytes,
                "Page_Metadat_Capacity": 0,  # MQSim's spelling
            },
        },
    }


def _scenario(drive: Drive, trace: Path) -> dict[str, object]:
    def every_id(count: int) -> str:
        return ",".join(map(str, range(count)))

    flow = {
        "Priority_Class": "HIGH",
        "Device_Level_Data_Caching_Mode": "WRITE_CACHE" if drive.buffer_bytes else "TURNED_OFF",
        "Channel_IDs": every_id(drive.channels),
        "Chip_IDs": every_id(drive.chips_per_channel),
        "Die_IDs": every_id(drive.dies_per_chip),
        "Plane_IDs": every_id(drive.planes_per_die),
        "Initial_Occupancy_Percentage": 0,
        "File_Path": trace,
        "Percentage_To_Be_Executed": 100,
        "Relay_Count": 1,
        "Time_Unit": "NANOSECOND",
    }
    return {"IO_Scenario": {"IO_Flow_Parameter_Set_Trace_Based": flow}}


def _write_xml(path: Path, tag: str, settings: Mapping[str, object]) -> None:
    def element(tag: str, content: object) -> ElementTree.Element:
        node = ElementTree.Element(tag)
        if isinstance(content, Mapping):
            node.extend([element(*child) for child in content.items()])
        else:
            node.text = str(content)
        return node

    root = element(tag, settings)
    ElementTree.indent(root)
    path.write_text(ElementTree.tostring(root, encoding="unicode"), encoding="utf-8")


def _after(label: str, text: str) -> float:
    match = re.search(re.escape(label) + r"\s*(\d+(?:\.\d+)?)", text)
    if match is None:
        raise ValueError(f"no number after {label!r}")
    return float(match[1])
