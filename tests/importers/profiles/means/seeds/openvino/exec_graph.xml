<?xml version="1.0"?>
<net name="net" version="11">
	<layers>
		<layer id="0" name="x" type="Input">
			<data execTimeMcs="not_executed" originalLayersNames="x" />
			<output><port id="0" precision="FP32"><dim>1</dim><dim>3</dim><dim>8</dim><dim>8</dim></port></output>
		</layer>
		<layer id="1" name="relu" type="Convolution">
			<data execTimeMcs="30" originalLayersNames="stem &amp; a>b/WithoutBiases,relu" />
			<input><port id="0" precision="FP32"><dim>1</dim><dim>3</dim><dim>8</dim><dim>8</dim></port><port id="0" precision="FP32"><dim>4</dim><dim>3</dim><dim>3</dim><dim>3</dim></port></input>
			<output><port id="0" precision="FP32"><dim>1</dim><dim>4</dim><dim>6</dim><dim>6</dim></port></output>
		</layer>
		<layer id="2" name="to_nchw" type="Reorder">
			<data execTimeMcs="5" originalLayersNames="" />
			<input><port id="0" precision="FP32"><dim>-1</dim><dim>4</dim><dim>6</dim><dim>6</dim></port></input>
			<output><port id="0" precision="FP32"><dim>-1</dim><dim>4</dim><dim>6</dim><dim>6</dim></port></output>
		</layer>
	</layers>
</net>
